"""LibreChat, Letta and Claude Code files, and how files are packed and encoded."""

import gzip
import json

import pytest

from memoryhub.core.errors import Refusal, TooLarge
from memoryhub.transfer.formats import json_file
from memoryhub.transfer.formats.tables import csv_file
from memoryhub.transfer.sources import files
from tests.clients import assistant, user
from tests.transfer.reading import added, lines, stored, table, zip_of

CONVERSATIONS = json.dumps([{"messages": [user("Tea")]}])
AGENT_FILE = {
    "agents": [{"id": "agent-0", "messages": [user("Hi")]}],
    "blocks": [{"label": "human", "value": "Keeps bees", "description": "The user"}],
}


def said(text, by_user, *children):
    return {
        "messageId": text,
        "sender": "Ada",
        "text": text,
        "isCreatedByUser": by_user,
        "children": list(children),
    }


def test_a_librechat_tree_is_whole_and_its_history_is_the_last_branch(api, load):
    tree = said("Hi", True, said("First", False), said("Second", False))
    load({"conversationId": "c", "messages": [tree]})
    assert api.said("c") == ["Hi", "First", "Second"]
    assert api.history("c") == [user("Hi"), assistant("Second")]


def test_a_long_librechat_tree_is_read(load):
    tree = said("0", False)
    for number in range(1, 100):
        tree = said(str(number), number % 2 == 1, tree)
    assert load({"conversationId": "c", "messages": [tree]}).messages == 100


def test_a_librechat_reply_in_parts_is_read(api, load):
    reply = said("", False) | {"content": [{"type": "text", "text": "Hello"}]}
    load({"conversationId": "c", "messages": [said("Hi", True), reply]})
    assert api.history("c") == [user("Hi"), assistant("Hello")]


def test_lettas_blocks_become_named_memories(api, load):
    assert added(load(AGENT_FILE, user_id="ann")) == (1, 1, 1)
    (memory,) = api.memories()
    assert (memory["name"], memory["content"]) == ("human", "Keeps bees")


def test_lettas_blocks_are_reported_when_they_have_no_user(load):
    assert load(AGENT_FILE).problems[0].startswith("line 1, block 1: The memory names")


def test_a_block_does_not_overwrite_a_memory_of_its_name(api, load):
    api.remember("Likes tea", name="human")
    assert "other text" in load(AGENT_FILE, user_id="ann").problems[0]
    assert api.facts() == ["Likes tea"]


def test_a_claude_code_log_gives_text_calls_and_results(api, load):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {}}
    result = {"type": "tool_result", "tool_use_id": "t", "content": "Done"}
    messages = [user("Run it"), assistant([call]), user([result])]
    load(
        lines(*({"type": m["role"], "sessionId": "c", "message": m} for m in messages))
    )
    assert [(row["role"], row["content"]) for row in api.history("c")] == [
        ("user", "Run it"),
        ("assistant", None),
        ("tool", "Done"),
    ]


def test_a_list_too_long_for_memory_reads_the_same(load, monkeypatch):
    monkeypatch.setattr(json_file, "LARGEST_LIST_IN_MEMORY", 0)
    load({"messages": [user("Tea"), assistant("Nice")], "user_id": "ann"})
    assert stored() == [("ann", ["Tea", "Nice"])]


def test_a_zips_pictures_do_not_count_towards_the_limit(load, monkeypatch):
    monkeypatch.setattr(files, "LARGEST", 100)
    file = zip_of({"conversations.json": CONVERSATIONS, "cat.png": bytes(range(256))})
    assert load(file).messages == 1


def test_a_zip_inside_a_zip_is_read(load):
    inner = zip_of({"conversations-000.json": CONVERSATIONS})
    file = zip_of({"Conversations_1.zip": inner, "user.json": "{}"})
    assert load(file).messages == 1


def test_an_endless_line_is_refused_as_too_long(load, monkeypatch):
    monkeypatch.setattr(csv_file, "LONGEST_LINE", 1000)
    with pytest.raises(TooLarge, match="Line 1 is over the limit"):
        load(gzip.compress(b"a" * 5000))


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-16-le", "utf-16-be"])
def test_the_encoding_may_show_only_late_in_the_file(load, encoding):
    text = table("role,message", "\n" * 70_000, "user,It’s ½ °C in Zürich")
    load(text.encode(encoding))
    assert stored() == [(None, ["It’s ½ °C in Zürich"])]


def test_one_damaged_byte_does_not_spoil_the_other_letters(load):
    report = load("role,message\nuser,Zürich is nice\nuser,".encode() + b"a\xffb\n")
    assert stored() == [(None, ["Zürich is nice", "a\ufffdb"])]
    assert "1 damaged" in report.notes[0]


@pytest.mark.parametrize(
    "file", [[{"memory": "Whose?"}], [{"messages": [{"role": "alien", "text": "Hi"}]}]]
)
def test_a_file_with_no_readable_record_is_refused(load, file):
    with pytest.raises(Refusal, match="Record 1"):
        load(file)
    assert stored() == []
