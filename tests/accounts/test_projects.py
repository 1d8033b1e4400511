import pytest
from django.contrib.auth.models import User
from django.core.management import CommandError, call_command

from memoryhub.accounts.models import Project
from memoryhub.accounts.projects import ensure_project
from tests.accounts.helpers import at_once

pytestmark = pytest.mark.usefixtures("project")


@pytest.mark.parametrize("name", ["default", "Default", "DEFAULT"])
def test_the_form_refuses_a_taken_name_in_any_case(signed_in, name):
    client = signed_in("admin")
    User.objects.update(is_superuser=True)

    page = client.post("/p/default/settings/new-project", {"project": name})

    assert "A project called default exists already" in page.text
    assert Project.objects.count() == 1


def test_a_command_refuses_a_taken_name_in_another_case():
    with pytest.raises(CommandError, match="default exists already"):
        call_command("create_key", "--project", "Default", "shop")


def test_two_spellings_at_once_make_one_project():
    at_once(lambda: ensure_project("shop"), lambda: ensure_project("Shop"))

    assert Project.objects.filter(name__iexact="shop").count() == 1


def test_one_spelling_twice_at_once_is_no_clash():
    assert at_once(lambda: ensure_project("shop"), lambda: ensure_project("shop")) == []


def test_projects_that_clash_already_both_work(api, api_for):
    Project.objects.create(name="Default")
    other = api_for(project="Default")

    other.remember("Has a cat")

    assert api.facts() == []
    assert other.facts() == ["Has a cat"]
