"""Run outside the checkout: from a clone, from a wheel and from a git URL."""

import re
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import Distribution, distributions

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from scripts.services import ROOT, Hub
from tests.clients import Api, http_client

pytestmark = pytest.mark.package


def run(*command, **options):
    arguments = [str(part) for part in command]
    subprocess.run(arguments, check=True, stdout=subprocess.DEVNULL, **options)


def copy_checkout(target):
    left_out = shutil.ignore_patterns(".*", "__pycache__", "htmlcov", "node_modules")
    return shutil.copytree(ROOT, target, ignore=left_out)


def site_packages(environment):
    return next(environment.glob("lib/*/site-packages"))


def check_that_it_serves(hub):
    client = http_client(hub.url)
    for page in ("/sign-in", "/api/docs"):
        html = client.get(page).text
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', html)
        assert {client.get(asset).status_code for asset in assets} == {200}
    api = Api(hub.run("create_key", "test").stdout.strip(), hub.url)
    api.chat("My name is Alice")
    assert "Alice" in api.chat("What's my name?")["reply"]


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    return copy_checkout(tmp_path_factory.mktemp("package") / "clone")


@pytest.fixture(scope="module")
def clone_hub(clone, new_module_hub):
    """Started by `scripts/run`, which first installs the requirements."""
    # PIP_COMPILE: most of what is installed is never imported.
    hub = new_module_hub(
        start=False, kind=Hub, PYTHON=sys._base_executable, PIP_COMPILE="0"
    )
    hub.program = [str(clone / "scripts/run")]
    hub.spawn("--port", str(hub.port))
    hub.wait_until_ready()
    hub.program = [sys._base_executable, str(clone / "manage.py")]
    return hub


def build_wheel(checkout):
    (checkout / "left-here.json").write_text("An export of customers' data")
    run(sys.executable, "-m", "build", "--outdir", checkout / "dist", checkout)
    (sources,) = checkout.glob("dist/*.tar.gz")
    with tarfile.open(sources) as archive:
        assert not [name for name in archive.getnames() if "left-here" in name]
    (wheel,) = checkout.glob("dist/*.whl")
    return wheel


def commit_to_git(checkout):
    author = ["-c", "user.name=Test", "-c", "user.email=test@example.com"]
    run("git", "init", cwd=checkout)
    run("git", "add", ".", cwd=checkout)
    run("git", *author, "commit", "-m", "All", cwd=checkout)
    return f"git+{checkout.as_uri()}"


@pytest.fixture(
    scope="module", params=[build_wheel, commit_to_git], ids=["wheel", "git"]
)
def installed(request, tmp_path_factory, clone, clone_hub):
    """An environment with the package, which borrows the clone's requirements.

    The clone has nothing else, so an import that isn't declared fails.
    """
    folder = tmp_path_factory.mktemp("installed")
    checkout = copy_checkout(folder / "checkout")
    environment = folder / "venv"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    pip = [sys.executable, "-m", "pip", "--python", environment / "bin/python"]
    run(*pip, "install", "--quiet", "--no-deps", request.param(checkout))
    borrowed = site_packages(clone / ".venv")
    (site_packages(environment) / "borrowed.pth").write_text(str(borrowed))
    shutil.rmtree(checkout)
    return environment


def test_scripts_run_needs_only_python(clone_hub):
    check_that_it_serves(clone_hub)


def test_scripts_run_installs_the_versions_in_the_constraints(clone, clone_hub):
    lines = (ROOT / "constraints.txt").read_text().splitlines()
    pins = {line.partition(" ")[0] for line in lines}
    for package in distributions(path=[str(site_packages(clone / ".venv"))]):
        name = canonicalize_name(package.name)
        # These two come with the environment.
        if name not in ("pip", "setuptools"):
            assert f"{name}=={package.version}" in pins


def test_the_package_declares_every_requirement(installed):
    lines = (ROOT / "requirements.txt").read_text().splitlines()
    required = {Requirement(line) for line in lines if line and line[0] != "#"}
    (metadata,) = site_packages(installed).glob("memoryhub-*.dist-info")
    declared = {Requirement(line) for line in Distribution.at(metadata).requires}
    assert required <= declared


def test_the_package_serves_with_its_templates_and_static_files(installed, new_hub):
    hub = new_hub(start=False, kind=Hub)
    hub.program = [str(installed / "bin/memoryhub")]
    hub.start()
    check_that_it_serves(hub)
