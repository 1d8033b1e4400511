"""A dialog is a page of its own without scripts, and only its form for htmx."""

from tests.dashboard.pages import HTMX

NEW_AGENT = "/p/default/agents/new"


def test_opened_by_itself_it_is_a_whole_page(admin):
    assert "<html" in admin.get(NEW_AGENT).text


def test_opened_by_htmx_it_is_only_the_form(admin):
    assert admin.get(NEW_AGENT, headers=HTMX).text.strip().startswith("<form")
