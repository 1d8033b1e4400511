"""The page that previews an import."""

import pytest

from memoryhub.conversations.models import Message
from memoryhub.transfer.imports import uploads
from tests.transfer.reading import stored, table

TICKET = table("Ticket,Customer,Other,Role,Message", "7,ann,bob,user,I keep bees")
SPEAKERS = table("Ticket,Speaker,Message", "7,Ann,Tea", "7,Tim,Nice")


@pytest.fixture
def upload(actor, signed_in):
    """Uploads text. Returns a function that posts to its page, and gives the page."""
    client = signed_in("admin")

    def upload(text):
        pk = uploads.receive(actor, [text.encode()], len(text)).pk
        path = f"/p/default/settings/data/imports/{pk}"

        def page(**posted):
            if posted:
                client.post(path, posted)
            uploads.work_on_uploads()
            return " ".join(client.get(path).content.decode().split())

        page()
        return page

    return upload


def test_the_preview_offers_the_columns_even_if_it_has_no_question(upload):
    assert "Detect (Customer)" in upload(TICKET)()


def test_a_changed_option_previews_again_instead_of_importing(upload):
    page = upload(TICKET)
    options = {"learn": "on", "agent": "assistant", "column_user": "Other"}
    assert "The options had changed" in page(confirm=1, **options)
    assert stored() == []
    page(confirm=1, **options)
    assert stored() == [("bob", ["I keep bees"])]


@pytest.mark.parametrize(
    "text", [SPEAKERS, "a,b\n1,2\n", '[{"memory": "Tea"}]', "role,message\nuser,Hi\n"]
)
def test_the_page_names_no_command_line_flag(upload, text):
    page = upload(text)()
    assert "Preview again" in page
    assert " --" not in page


def test_the_page_says_that_learning_follows_and_how_far_it_is(upload):
    page = upload(TICKET)
    assert "Learning follows the import" in page()
    page(confirm=1)
    Message.objects.update(learning=Message.Learning.WAITING)
    assert "0 of 1 read" in page()
    Message.objects.update(learning=Message.Learning.DONE)
    assert "Learning is done" in page()
