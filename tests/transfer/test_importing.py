import codecs
import gzip
import io
import json
import zipfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memoryhub.core.errors import Refusal
from memoryhub.transfer.sources import files
from memoryhub.transfer.sources.json_stream import JsonStream
from tests.clients import assistant, user
from tests.transfer.reading import only_transcript

SAID = [("user", "I live in Zürich"), ("assistant", 'A fine city, "really"')]
CHAT = [{"role": role, "content": text} for role, text in SAID]
CSV = (
    "Ticket,Role,Message,Timestamp\n"
    "7,Customer,I live in Zürich,2024-03-15 09:30\n"
    '7,Agent,"A fine city, ""really""",2024-03-15 09:31\n'
)


def node(name, parent, role, text, **fields):
    return {
        name: {
            "parent": parent,
            "message": {
                "id": name,
                "author": {"role": role},
                "content": {"parts": [text]},
                **fields,
            },
        }
    }


CHATGPT = {
    "id": "c1",
    "current_node": "b2",
    "mapping": {"root": {"message": None}}
    | node(
        "b2",
        "a",
        "assistant",
        SAID[1][1] + " \ue200cite\ue202turn0search3\ue201",
        create_time=1710000001,
    )
    | node("b1", "a", "assistant", "An abandoned reply")
    | node("a", "root", "user", SAID[0][1], create_time=1710000009),
}
CLAUDE = {
    "uuid": "c1",
    "chat_messages": [
        {"sender": "human", "text": SAID[0][1], "content": []},
        {
            "sender": "assistant",
            "text": "Hmm. Reply",
            "content": [
                {"type": "thinking", "thinking": "Hmm."},
                {"type": "text", "text": SAID[1][1]},
            ],
        },
    ],
}
FORMATS = {
    "ChatGPT": json.dumps([CHATGPT]),
    "ChatGPT, one conversation": json.dumps(CHATGPT, indent=2),
    "Claude": json.dumps([CLAUDE], indent=1),
    "JSONL": json.dumps({"messages": CHAT}) + "\n\n",
    "JSONL of messages": "\n".join(map(json.dumps, CHAT)),
    "wrapped": json.dumps({"data": {"runs": [{"reward": 1, "traj": CHAT}]}}),
    "bare list": json.dumps(CHAT, ensure_ascii=False),
    "ShareGPT": json.dumps(
        [
            {
                "conversations": [
                    {"from": "human", "value": SAID[0][1]},
                    {"from": "gpt", "value": SAID[1][1]},
                ]
            }
        ]
    ),
    "LangChain": json.dumps(
        [
            {"type": kind, "data": {"content": text}}
            for kind, (_, text) in zip(("human", "ai"), SAID, strict=True)
        ]
    ),
    "in a code fence": f"```json\n// Monday\n{json.dumps([CLAUDE], indent=1)}\n```\n",
    "CSV": CSV,
    "CSV, semicolons, a title and empty rows": "Support export\n\n"
    + CSV.upper()[:30].replace(",", ";")
    + CSV[30:].replace(",", ";").replace("city;", "city,")
    + ";;;\n",
}


def zipped(content):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("export/conversations.json", content)
        archive.writestr("export/user.json", '{"email": "x@example.com"}')
    return buffer.getvalue()


SAVED_AS = {
    "UTF-8": str.encode,
    "BOM and CRLF": lambda text: codecs.BOM_UTF8 + text.replace("\n", "\r\n").encode(),
    "UTF-16": lambda text: text.encode("utf-16"),
    "Windows-1252": lambda text: text.encode("cp1252"),
    "zip": zipped,
    "gzip": lambda text: gzip.compress(text.encode()),
}


@pytest.mark.parametrize("name", FORMATS)
def test_each_format_reads_the_same_however_it_was_saved_and_adds_nothing_twice(
    api, load, name
):
    assert load(FORMATS[name], dry_run=True).messages == 2
    assert api.all("sessions") == []
    added = [load(save(FORMATS[name]), user_id="ann") for save in SAVED_AS.values()]
    assert [
        (report.sessions, report.messages, report.problems) for report in added
    ] == [(1, 2, [])] + [(0, 0, [])] * 5
    assert [(row["role"], row["content"]) for row in only_transcript(api)] == SAID


def test_a_grown_conversation_adds_only_what_is_new_and_staff_changes_stand(api, load):
    load([{"id": "c", "messages": CHAT}])
    first, second = api.transcript("c")
    api.post(f"messages/{first['id']}/redact", text="Zürich")
    api.delete(f"messages/{second['id']}")
    assert load([{"id": "c", "messages": [*CHAT, user("More")]}]).counts() == {
        "sessions": 0,
        "messages": 1,
        "memories": 0,
        "skipped": 2,
    }
    assert api.said("c") == ["I live in [redacted]", "More"]


def test_identical_dialogues_count_separately_and_only_once(load):
    file = [{"messages": CHAT}] * 3
    assert load(file).sessions == 3
    assert load(file).sessions == 0


def test_another_conversation_with_a_taken_id_gets_its_own_session(load):
    def sessions_added(text):
        return load([{"id": 1, "messages": [user(text)]}]).sessions

    assert sessions_added("One") == 1
    assert sessions_added("Another") == 1
    assert sessions_added("Another") == 0


def test_tool_calls_are_paired(api, load):
    turns = [
        ("human", "Weather?"),
        ("function_call", '{"name": "weather", "arguments": {"city": "Oslo"}}'),
        ("observation", "Cold"),
        ("gpt", "Cold"),
    ]
    load(
        [
            {
                "id": "c",
                "conversations": [{"from": who, "value": text} for who, text in turns],
            }
        ]
    )
    history = api.history("c")
    assert history[1]["tool_calls"][0]["function"] == {
        "name": "weather",
        "arguments": '{"city": "Oslo"}',
    }
    assert history[2]["tool_call_id"] == history[1]["tool_calls"][0]["id"]


def test_a_bad_record_is_reported_with_its_place_and_the_rest_go_in(load):
    lines = [
        json.dumps({"messages": CHAT}),
        '{"messages": [',
        '{"other": 1}',
        json.dumps({"messages": [user("Hi"), {"role": "alien", "content": "x"}]}),
    ]
    report = load("\n".join(lines))
    assert report.counts() == {
        "sessions": 2,
        "messages": 3,
        "memories": 0,
        "skipped": 3,
    }
    assert [problem.split(":")[0] for problem in report.problems] == [
        "line 2",
        "line 3",
        "line 4, message 2",
    ]


def test_a_truncated_file_gives_what_it_has_and_says_where_it_ends(load):
    report = load(
        json.dumps(
            [{"messages": CHAT}, {"messages": [user("Cut off here")]}], indent=1
        )[:-25]
    )
    assert report.sessions == 1
    assert "cut short" in report.problems[0]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ('{"a": 1}', "No conversation or memory"),
        ("<html></html>", "HTML"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(9)) * 20, "not a text file"),
        (zipped("[]")[:-30], "damaged"),
        ("a,b\n1,2\n", "The columns are: a, b"),
        (
            "ticket,speaker,message\n1,Ann,Hi\n1,Tim,Hello\n",
            "The speakers are: Ann, Tim",
        ),
        (CSV.replace("2024-03-15", "03/04/2024"), "day first or month first"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_what_cannot_be_read_names_the_cause(api, load, content, cause):
    with pytest.raises(Refusal, match=cause):
        load(content)
    assert api.all("sessions") == []


def test_a_zip_that_expands_past_the_limit_is_refused(load, monkeypatch):
    monkeypatch.setattr(files, "LARGEST", 10_000)
    for content in (zipped(" " * 20_000), gzip.compress(b" " * 20_000)):
        with pytest.raises(Refusal, match="expands to over the limit"):
            load(content)


@pytest.mark.parametrize(
    "spelled",
    [
        "15/03/2024 09:30",
        "3/15/24 9:30 AM",
        "15.03.2024 09:30",
        "15 March 2024 09:30",
        "2024-03-15T10:30+01:00",
        "1710495000",
        "45366.39583333",
    ],
)
def test_dates_as_people_spell_them(api, load, spelled):
    load(CSV.replace("2024-03-15 09:30", spelled))
    assert only_transcript(api)[0]["created_at"] == "2024-03-15T09:30:00Z"


def test_a_csv_file_with_a_mapping_and_interleaved_conversations(api, load):
    rows = (
        "Ref,Who,Said,When\n1,Ann,Hi,03/04/2024\n"
        "2,Bob,Yo,03/04/2024\n1,Tim,Hello,04/04/2024\n"
    )
    columns = {"session": "Ref", "speaker": "who", "content": "Said", "time": "When"}
    load(rows, columns=columns, assistants=["Tim"], date_order="dmy")
    assert api.history("1") == [user("Hi", name="Ann"), assistant("Hello", name="Tim")]
    assert api.transcript("2")[0]["created_at"].startswith("2024-04-03")


MEM0 = {
    "results": [
        {
            "memory": "Likes tea",
            "user_id": "ann",
            "categories": ["food"],
            "created_at": "2024-01-02T00:00:00Z",
        },
        {"memory": "Whose?"},
    ]
}


def test_a_memory_from_mem0_keeps_its_tags_and_date(api, load):
    load(MEM0)
    (tea,) = api.memories()
    assert (tea["tags"], tea["created_at"]) == (["food"], "2024-01-02T00:00:00Z")


def test_a_memory_with_no_user_is_skipped(load):
    counts = load(MEM0).counts()
    assert counts == {"sessions": 0, "messages": 0, "memories": 1, "skipped": 1}


def test_memories_from_a_csv_file_leave_out_what_is_known(api, load):
    load(MEM0)
    rows = "User ID,Memory,Tags\nann,likes tea,\nann,Keeps bees,pets;hobbies\n"
    assert load(rows).memories == 1
    assert api.memories()[1]["tags"] == ["pets", "hobbies"]


def test_a_deleted_memory_does_not_come_back_with_its_file(api, load):
    load(MEM0)
    api.delete(f"memories/{api.memories()[0]['id']}")
    assert load(MEM0).memories == 0


def test_a_file_cannot_bring_an_erased_user_back(api, load):
    file = [
        {"user_id": "ann", "messages": CHAT},
        {"user_id": "ann", "memory": "Likes tea"},
    ]
    load(file)
    api.post("erasures", user_id="ann", wait=True)
    assert dict(load(file).reasons) == {"Its user was erased.": 3}
    assert api.all("users") == []


class Trickle(io.StringIO):
    def read(self, size=-1):
        return super().read(3)


JSON = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats(allow_nan=False, allow_infinity=False)
    | st.text('a"\\\né😀'),
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.text("ab"), inner, max_size=3)
    ),
)


@given(st.lists(JSON, max_size=5), st.sampled_from([None, 2]))
def test_the_stream_reads_what_json_does_wherever_the_buffer_ends(values, indent):
    stream = JsonStream(Trickle(json.dumps(values, indent=indent)))
    assert [value for _, value in stream.items()] == values
