"""Installed outside the checkout, from a wheel and from a git URL."""

import re
import shutil
import subprocess
import sys
import sysconfig

import httpx
import pytest

from scripts.services import ROOT
from tests.clients import Api

pytestmark = pytest.mark.package


def run(*command, **options):
    subprocess.run(
        [str(part) for part in command],
        check=True,
        stdout=subprocess.DEVNULL,
        **options,
    )


@pytest.mark.parametrize("source", ["wheel", "git"])
def test_memoryhub_serve_works_with_its_templates_and_static_files(
    source, tmp_path, new_hub
):
    checkout, environment = tmp_path / "checkout", tmp_path / "venv"
    shutil.copytree(ROOT, checkout, ignore=shutil.ignore_patterns(".*", "__pycache__"))
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", tmp_path, checkout)
        (target,) = tmp_path.glob("*.whl")
    else:
        for step in (
            ["init"],
            ["add", "."],
            [
                "-c",
                "user.name=Test",
                "-c",
                "user.email=test@example.com",
                "commit",
                "-m",
                "All",
            ],
        ):
            run("git", *step, cwd=checkout)
        target = f"git+{checkout.as_uri()}"
    run(sys.executable, "-m", "venv", "--without-pip", environment)
    # The wheel brings its own dependencies, which shows that they are all declared. The git install borrows ours.
    options = ["--no-compile"] if source == "wheel" else ["--no-deps"]
    run(
        sys.executable,
        "-m",
        "pip",
        "--python",
        environment / "bin/python",
        "install",
        "--quiet",
        *options,
        target,
    )
    if source == "git":
        next(environment.glob("lib/*/site-packages")).joinpath("ours.pth").write_text(
            sysconfig.get_path("purelib")
        )
    shutil.rmtree(checkout)

    hub = new_hub(start=False)
    hub.program = [str(environment / "bin/memoryhub")]
    hub.start()
    check_that_it_serves(hub)


def test_scripts_run_needs_only_python(tmp_path, new_hub):
    shutil.copytree(
        ROOT, tmp_path / "clone", ignore=shutil.ignore_patterns(".*", "__pycache__")
    )
    hub = new_hub(start=False, PYTHON=sys._base_executable)
    hub.program = [str(tmp_path / "clone/scripts/run")]
    hub.spawn("--port", str(hub.port))
    hub.wait_until_ready()
    hub.program = [sys._base_executable, str(tmp_path / "clone/manage.py")]
    check_that_it_serves(hub)


def check_that_it_serves(hub):
    for page in ("sign-in", "api/docs"):
        assets = re.findall(
            r'(?:href|src)="(/static/[^"]+)"', httpx.get(f"{hub.url}/{page}").text
        )
        assert {httpx.get(hub.url + asset).status_code for asset in assets} == {200}
    api = Api(hub.new_key(), hub.url)
    api.chat("My name is Alice")
    assert "Alice" in api.chat("What's my name?")["reply"]
