"""Runs every example in the manual, against a real server."""

import re
import shlex
import subprocess
import sys

import pytest

from scripts.services import ROOT

PAGES = sorted((ROOT / "docs").glob("*.md"))


def examples(page):
    return re.findall(
        r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL
    )


@pytest.mark.sqlite
@pytest.mark.parametrize(
    "page", [page for page in PAGES if examples(page)], ids=lambda page: page.name
)
def test_the_examples_run(page, hub, remote):
    environment = hub.environment | {
        "MEMORYHUB_URL": hub.url,
        "MEMORYHUB_API_KEY": remote.key,
        "PYTHONPATH": str(ROOT),
    }
    installed = f'memoryhub() {{ {shlex.join(hub.program)} "$@"; }}\n'
    for language, code in examples(page):
        command = {
            "python": [sys.executable, "-c", code],
            "sh": ["bash", "-ec", installed + code],
        }[language]
        done = subprocess.run(
            command, env=environment, cwd=hub.log.parent, capture_output=True, text=True
        )
        assert done.returncode == 0, code + done.stdout + done.stderr


def test_every_setting_is_documented():
    read = re.findall(
        r'env\.\w+\(\s*"([A-Z_]+)"', (ROOT / "memoryhub/settings.py").read_text()
    )
    manual = (ROOT / "docs/configuration.md").read_text()
    assert len(read) > 15
    assert [name for name in read if f"`{name}`" not in manual] == []


def test_links_lead_somewhere():
    for page in [ROOT / "README.md", *PAGES]:
        for path, _, anchor in (
            link.partition("#")
            for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text())
        ):
            target = page.parent / path if path else page
            assert target.exists(), (page.name, path)
            headings = (
                re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
                if anchor
                else []
            )
            assert not anchor or anchor in [
                re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings
            ], (page.name, anchor)
