"""The browser tests share one server. Each has its own project and staff there."""

import secrets
from functools import cache

import pytest
from django.conf import settings
from django.contrib.auth.hashers import PBKDF2PasswordHasher
from django.contrib.auth.models import User
from django.test import Client
from playwright.sync_api import expect, sync_playwright

from memoryhub.accounts import staff
from memoryhub.accounts.actors import system_actor
from memoryhub.accounts.projects import ensure_project
from memoryhub.agents.connections import save_connection
from scripts.services import chromium_program
from tests.browser.pages import PASSWORD, visit
from tests.clients import Api
from tests.conftest import need
from tests.servers import Hubs

expect.set_options(timeout=20_000)


# Not for the whole session: Playwright keeps an event loop running in this thread,
# and neither Django's ORM nor `asyncio.run` works beside one.
@pytest.fixture(scope="package")
def browser():
    program = need(chromium_program(), "Chromium")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()


@pytest.fixture(scope="package")
def shared_hub(tmp_path_factory, _database_access):
    with Hubs(tmp_path_factory.mktemp("browser")) as hubs:
        # With this process's secret, it accepts the sign-ins that are made here.
        yield hubs.make(MEMORYHUB_SECRET_KEY=settings.SECRET_KEY)


@pytest.fixture
def hub(shared_hub):
    """The shared server, started again if an earlier test stopped it."""
    if shared_hub.process.poll() is not None:
        shared_hub.start()
    return shared_hub


@pytest.fixture
def project_name():
    return f"project-{secrets.token_hex(3)}"


@pytest.fixture
def remote(hub, project_name):
    return Api(hub.new_key(project=project_name), hub.url)


@pytest.fixture
def connected_model(hub, project_name, model_server):
    """Makes the scripted server the project's default model."""

    def connect():
        save_connection(
            system_actor(ensure_project(project_name), "test"),
            name="scripted",
            base_url=model_server.url,
            model="scripted",
            is_default=True,
        )

    hub.in_database(connect)
    return model_server


@pytest.fixture
def new_page(hub, browser, project_name):
    """Makes pages, each as another person's browser.

    A script error, or a request to anywhere else, fails the test.
    """
    problems = []

    def watch_console(message):
        is_from_htmx = "htmx" in message.text.lower() + str(message.location)
        is_failed_request = "Failed to load resource" in message.text
        if message.type == "error" and not is_from_htmx and not is_failed_request:
            problems.append(message.text)

    def watch_request(request):
        if not request.url.startswith(("http://127.0.0.1:", "data:")):
            problems.append(request.url)

    def make(**options):
        context = browser.new_context(
            base_url=f"{hub.url}/p/{project_name}/",
            viewport={"width": 1440, "height": 900},
            **options,
        )
        page = context.new_page()
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", watch_console)
        page.on("request", watch_request)
        return page

    yield make
    for context in browser.contexts:
        context.close()
    assert problems == []


@cache
def hashed_password():
    """As a real server stores it. Hashing is slow on purpose, so it is done once."""
    hasher = PBKDF2PasswordHasher()
    return hasher.encode(PASSWORD, hasher.salt())


@pytest.fixture
def username(project_name):
    """Turns a short name into one that no other test on the server uses."""
    return lambda name: f"{name}.{project_name}"


@pytest.fixture
def join(hub, project_name, username):
    """Adds a person to the project's staff. Returns the cookie of their sign-in."""

    def join_and_sign_in(role, name):
        inviter = system_actor(ensure_project(project_name), "test")
        invitation = staff.find_link(staff.invite(inviter, roles=[role]))
        person = User(username=username(name), password=hashed_password())
        staff.redeem(invitation, person)
        client = Client()
        client.force_login(person, "django.contrib.auth.backends.ModelBackend")
        cookie = client.cookies[settings.SESSION_COOKIE_NAME]
        return {"name": cookie.key, "value": cookie.value, "url": hub.url}

    return lambda role, name: hub.in_database(lambda: join_and_sign_in(role, name))


@pytest.fixture
def page_of(new_page, join):
    """Makes a blank page for a new member of staff, who is signed in."""

    def make(role, name):
        page = new_page()
        page.context.add_cookies([join(role, name)])
        return page

    return make


@pytest.fixture
def admin(page_of):
    return page_of("admin", "ada")


@pytest.fixture
def playground(admin):
    visit(admin, "playground")
    return admin
