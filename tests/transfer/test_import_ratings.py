"""Ratings come in with their conversations, and go out with them."""

import csv
import io
import json

import openpyxl
import pytest

from memoryhub.conversations.models import Feedback, Message, Session
from memoryhub.grading.models import Grade
from memoryhub.privacy.masking_rules import set_rules
from tests.clients import assistant, content_of, user
from tests.transfer.reading import table, zip_of

THUMBS = table(
    "ticket,user,role,message,Thumbs,Comment",
    "1,ann,user,Hi,,",
    "1,ann,assistant,One,👍🏽,",
    "1,ann,assistant,Two,👎,Ask bob@example.com",
)


def tickets(heading, *values):
    """A ticket for each value, which stands in both of its rows."""
    rows = [f"ticket;user;role;message;{heading}"]
    for number, value in enumerate(values):
        rows.append(f"{number};ann;user;Hi;{value}")
        rows.append(f"{number};ann;assistant;Hello;{value}")
    return table(*rows)


def ratings(api):
    return [session["rating"] for session in api.all("sessions")[::-1]]


def given():
    rows = Feedback.objects.order_by("pk")
    return list(rows.values_list("message__seq", "rating", "comment"))


@pytest.mark.parametrize(
    ("heading", "bad", "neither", "good"),
    [
        ("CSAT", "2", "3", "4"),
        ("CSAT", "1,0", "99", "5.0"),
        ("Rating", "4", "6", "9"),
        ("Rating (1-10)", "4", "5", "8"),
        ("Rating", "2/5", "04-May", "8 out of 10"),
        ("Stars", "★☆☆☆☆", "3 stars", "⭐️⭐️⭐️⭐️"),
        ("Satisfaction Score", "Bad", "Offered", "good"),
        ("Satisfaction", "Not satisfied", "Neutral", "5 - Very satisfied"),
        ("Helpful?", "FALSE", "", "TRUE"),
        ("Thumbs", "-1", "0", "'+1"),
        ("Thumbs", "0", "??", "1"),
        ("Thumbs", "(1)", "#N/A", "1.00E+00"),
        ("Feedback", "thumbs_down", "not bad", "Thumbs Up"),
        ("Conversation rating", "😡", "😐", "😀"),
    ],
)
def test_a_column_rates_what_is_clearly_good_or_bad(
    api, load, heading, bad, neither, good
):
    report = load(tickets(heading, bad, neither, good))
    assert ratings(api) == ["bad", None, "good"]
    assert report.counts()["ratings"] == 2
    assert api.transcript("1")[0]["metadata"].get(heading, "") == neither


@pytest.mark.parametrize("values", [["1"], ["20", "80", "4"], ["4"] * 10 + ["7"]])
def test_a_scale_that_cannot_be_told_is_asked_for(api, load, values):
    report = load(tickets("Rating", *values))
    assert (given(), report.wanted_options) == ([], ["rating_scale"])
    assert load(tickets("Rating", *values), rating_scale="1-5").ratings


def test_thumbs_in_replies_rows_rate_those_replies_and_are_masked(load, actor):
    set_rules(actor, ["emails"])
    load(THUMBS)
    assert given() == [(2, "good", ""), (3, "bad", "Ask [e-mail address]")]


def test_a_row_of_totals_changes_no_rating(load):
    load(THUMBS + "Total,,,,9,\n")
    assert [seq for seq, _, _ in given()] == [2, 3]


def test_a_surveys_row_rates_the_conversation_as_of_its_last_message(load):
    report = load(
        table(
            "ticket,role,message,date,CSAT,CSAT comment",
            "1,user,Hi,2024-05-01,,",
            "1,,,2024-05-03,1,Nobody came",
        )
    )
    assert (given(), report.problems) == ([(None, "bad", "Nobody came")], [])
    assert Feedback.objects.get().rated_at == Message.objects.get().created_at


def test_a_workbooks_numbers_are_ratings(api, load):
    book, file = openpyxl.Workbook(), io.BytesIO()
    book.active.append(["ticket", "role", "message", "CSAT"])
    book.active.append([1, "user", "Hi", 5.0])
    book.save(file)
    load(file.getvalue())
    assert ratings(api) == ["good"]


def test_the_preview_counts_what_the_import_adds_and_a_repeat_adds_none(load):
    assert (load(THUMBS, dry_run=True).ratings, given()) == (2, [])
    assert load(THUMBS).ratings == 2
    assert load(THUMBS, dry_run=True).ratings == load(THUMBS).ratings == 0
    assert len(given()) == 2


def test_messages_that_are_here_gain_their_ratings_unless_deleted(api, load):
    load(THUMBS, columns={"reply_rating": ""})
    api.delete(f"messages/{api.transcript('1')[2]['id']}")
    assert load(THUMBS).ratings == 1
    assert given() == [(2, "good", "")]


def test_a_rating_that_is_here_is_kept(api, load):
    load(tickets("CSAT", "1", "5"))
    api.post("feedback", session_id="0", rating="good")
    assert "differ" in load(tickets("CSAT", "1", "5")).notes[-1]
    assert ratings(api) == ["good", "good"]


def test_librechats_feedback_rates_its_reply(load):
    feedback = {"rating": "thumbsDown", "tag": "inaccurate", "text": "Wrong"}
    question = {"isCreatedByUser": True, "text": "Hi"}
    reply = {"isCreatedByUser": False, "text": "No", "feedback": feedback}
    load({"conversationId": "c", "messages": [question, reply]})
    assert given() == [(2, "bad", "Wrong")]


def test_open_webuis_annotation_rates_its_reply(load):
    reply = assistant("No", annotation={"rating": -1, "comment": "Wrong"})
    load([{"id": "c", "user_id": "ann", "chat": {"messages": [user("Hi"), reply]}}])
    assert given() == [(2, "bad", "Wrong")]


def chatgpt_zip(feedback):
    content = {"parts": ["Hello"]}
    message = {"id": "m", "author": {"role": "assistant"}, "content": content}
    conversation = {"id": "c", "mapping": {"m": {"message": message}}}
    members = {"conversations.json": json.dumps([conversation])}
    return zip_of(members | {"message_feedback.json": feedback})


@pytest.mark.parametrize(
    ("names", "expected"),
    [
        ({"message_id": "m"}, [(1, "bad", "Wrong")]),
        ({"id": "its own"}, [(None, "bad", "Wrong")]),
        ({"message_id": "regenerated"}, []),
    ],
)
def test_chatgpts_feedback_file_rates_what_it_names(load, names, expected):
    entry = {"conversation_id": "c", "rating": "thumbs_down"}
    load(chatgpt_zip(json.dumps([entry | names | {"content": '{"text": "Wrong"}'}])))
    assert given() == expected


def test_a_damaged_feedback_file_costs_no_conversation(load):
    report = load(chatgpt_zip("[{"))
    assert report.sessions == 1
    assert "can't be read" in report.notes[0]


@pytest.fixture
def graded(api):
    _, reply = api.append("s", user("Hi"), assistant("No"))
    api.post("feedback", message_id=reply["id"], rating="bad", comment="=Rude")
    session = Session.objects.get()
    Grade.objects.create(session=session, verdict="fail", comment="Curt", author="Sam")


def exported(api, query):
    return content_of(api.raw("GET", f"export?{query}"))


@pytest.mark.usefixtures("graded")
def test_a_csv_export_carries_ratings_grade_and_version(api):
    _, row = csv.DictReader(io.StringIO(exported(api, "format=csv")))
    assert (row["reply_rating"], row["reply_comment"]) == ("bad", "'=Rude")
    assert (row["version"], row["rating"], row["verdict"]) == ("1", "bad", "fail")


@pytest.mark.usefixtures("graded")
def test_a_json_lines_export_carries_them_too(api):
    record = json.loads(exported(api, "format=jsonl"))
    assert record["ratings"] == [{"index": 1, "rating": "bad", "comment": "=Rude"}]
    assert (record["version"], record["grade"]["comment"]) == (1, "Curt")


@pytest.mark.usefixtures("graded")
@pytest.mark.parametrize("kind", ["csv", "jsonl"])
def test_an_export_without_notes_has_no_grade(api, kind):
    assert "Curt" not in exported(api, f"format={kind}&notes=false")


@pytest.mark.usefixtures("graded")
def test_our_own_csv_brings_its_ratings_back(api, load):
    file = exported(api, "format=csv")
    assert load(file).ratings == 0
    api.delete("sessions/s")
    load(file)
    assert given() == [(2, "bad", "=Rude")]
