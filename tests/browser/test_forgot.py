from playwright.sync_api import expect

from tests.browser.pages import click, expect_text, visit


def test_support_traces_a_forgotten_fact_and_mends_it(remote, page_of):
    memory = remote.remember("My dog is called Biscuit")
    remote.patch(f"memories/{memory['id']}", status="muted")
    remote.chat("What is my dog called?", session_id="s")
    remote.chat("I already told you that!", session_id="s", wait=True)
    support = page_of("support", "sam")
    support.set_viewport_size({"width": 390, "height": 844})
    visit(support, "search?q=already told you")
    click(support, "What was forgotten?")
    expect(support.locator("#diagnosis")).to_contain_text("It had been muted")
    expect(support.get_by_role("button", name="Unmute it")).to_be_in_viewport()
    click(support, "Unmute it")
    expect_text(support, "the agent would be given it")
    assert "Biscuit" in remote.chat("What is my dog called?")["reply"]
