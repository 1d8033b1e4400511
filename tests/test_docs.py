"""Checks the manual, and runs every example in it against a real server."""

import re
import shlex
import subprocess
import sys

import pytest

from scripts.services import ROOT

PAGES = sorted((ROOT / "docs").glob("*.md"))


def examples(page):
    """The language and the code of each fenced block."""
    block = r"^```(\w*)\n(.*?)^```"
    return re.findall(block, page.read_text(), re.MULTILINE | re.DOTALL)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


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
    settings = (ROOT / "memoryhub/settings.py").read_text()
    names = re.findall(r'env\.\w+\(\s*"([A-Z_]+)"', settings)
    manual = (ROOT / "docs/configuration.md").read_text()
    assert len(names) > 15
    assert [name for name in names if f"`{name}`" not in manual] == []


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *PAGES], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    for link in re.findall(r"\]\((?!http)([^)]+)\)", page.read_text()):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            assert anchor in anchors(target), link
