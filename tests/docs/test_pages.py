"""Checks that the manual's links and paths lead somewhere, and that it is complete."""

import re

import pytest

from scripts.services import ROOT
from tests.docs.manual import DOCS, PAGES, name_of, prose_of

pytestmark = pytest.mark.docs

README = ROOT / "README.md"
every_page = pytest.mark.parametrize("page", [README, *PAGES], ids=name_of)


def links_in(page):
    return re.findall(r"\]\((?!http)([^)]+)\)", prose_of(page))


def anchors_in(page):
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return [re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in headings]


@every_page
def test_links_lead_somewhere(page):
    for link in links_in(page):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        assert target.exists(), link
        if anchor:
            assert anchor in anchors_in(target), link


@every_page
def test_the_source_files_that_a_page_names_exist(page):
    for path in re.findall(r"`([\w/]+/\w+\.py)`", prose_of(page)):
        assert (ROOT / path).exists() or (ROOT / "memoryhub" / path).exists(), path


def test_the_readme_leads_to_every_page():
    linked = {ROOT / link.partition("#")[0] for link in links_in(README)}
    assert set(PAGES) - linked == set()


def test_every_setting_is_documented():
    settings = (ROOT / "memoryhub/settings.py").read_text()
    names = re.findall(r'env\.\w+\(\s*"([A-Z_]+)"', settings)
    manual = (DOCS / "configuration.md").read_text()
    assert len(names) > 15
    assert [name for name in names if f"`{name}`" not in manual] == []
