"""CSV files and workbooks, as people and spreadsheets write them."""

import io
from datetime import UTC, date, datetime, time

import openpyxl
import pytest

from memoryhub.core.errors import Invalid
from memoryhub.transfer.records import Undecided
from memoryhub.transfer.sources.times import Clock
from tests.transfer.reading import only_transcript, stored, table, zip_of

HEADINGS = ["Ticket", "Customer", "Role", "Message"]


def workbook(*sheets):
    book = openpyxl.Workbook(write_only=True)
    for rows in sheets:
        sheet = book.create_sheet()
        for row in rows:
            sheet.append(row)
    buffer = io.BytesIO()
    book.save(buffer)
    return buffer.getvalue()


@pytest.mark.parametrize("later", ["Later", '"Later"'])
def test_an_unclosed_quotation_mark_costs_only_its_row(load, later):
    report = load(table("role,message", "user,Hi", 'user,"Oops', f"agent,{later}"))
    assert stored() == [(None, ["Hi", "Later"])]
    assert report.problems[0].startswith("line 3: A quotation mark")


@pytest.mark.parametrize(
    ("separator", "cell", "text"),
    [
        ("\t", '"Dune" is my favourite', '"Dune" is my favourite'),
        (",", '"Dune" or "Emma"', '"Dune" or "Emma"'),
        ("\t", '"Dune', '"Dune'),
        ("\t", '"Two\nlines, ""quoted"""', 'Two\nlines, "quoted"'),
        (",", 'A 15" screen', 'A 15" screen'),
    ],
)
def test_quotation_marks_that_were_typed_stay(load, separator, cell, text):
    rows = [["role", "message"], ["user", cell], ["agent", "Fine"]]
    load(table(*map(separator.join, rows)))
    assert stored() == [(None, [text, "Fine"])]


def test_rows_newest_first_are_put_in_order_also_within_a_minute(load):
    rows = [
        "user,C,2024-03-15 10:02",
        "agent,B,2024-03-15 10:01",
        "user,A,2024-03-15 10:01",
    ]
    load(table("role,message,time", *rows))
    assert stored() == [(None, ["A", "B", "C"])]


def test_a_helpdesks_headings_are_known(load):
    rows = ["1,ann,Ann,Tea,2024-01-01", "2,bob,Tim,Hello,2024-01-01"]
    load(
        table("Case Number,Requester,Author,Comment,Created", *rows), assistants=["Tim"]
    )
    assert stored() == [("ann", ["Tea"]), ("bob", ["Hello"])]


@pytest.mark.parametrize(
    "written",
    [
        "2024-06-15 10:00:00 GMT+0200",
        "2024-06-15 10:00 UTC+2",
        "2024-06-15 03:00 utc-05:00",
        "Sat Jun 15 2024 10:00:00 GMT+0200 (Central European Summer Time)",
        "2024-06-15T10:00+02:00[Europe/Berlin]",
        "2024-06-15 09:00 Europe/London",
        "2024-06-15 17:00 JST",
        "2024-06-15 08:00 UTC",
        "1718438400000000",
    ],
)
def test_a_time_is_read_in_its_zone(written):
    assert Clock().read(written) == datetime(2024, 6, 15, 8, tzinfo=UTC)


@pytest.mark.parametrize("zone", ["BST", "IST", "CST"])
def test_an_ambiguous_zone_is_reported_with_its_line(load, zone):
    with pytest.raises(Undecided, match=f"Line 2: The time zone {zone}"):
        load(table("role,message,time", f"user,Hi,2024-06-15 10:00 {zone}"))


def test_an_ambiguous_zone_is_read_once_it_is_named(api, load):
    file = table("role,message,time", "user,Hi,2024-06-15 10:00 BST")
    load(file, time_zone="Europe/London")
    assert only_transcript(api)[0]["created_at"] == "2024-06-15T09:00:00Z"


def test_a_workbooks_numbers_are_ids_and_its_dates_are_times(api, load):
    row = [7.0, 1001, "Customer", "Tea", date(2024, 2, 1), time(9, 30)]
    load(workbook([["Export"], [], [*HEADINGS, "Date", "Time"], row]))
    assert stored() == [("1001", ["Tea"])]
    assert api.transcript("7")[0]["created_at"] == "2024-02-01T09:30:00Z"


def test_each_sheet_is_read_or_reported(load):
    report = load(
        workbook(
            [HEADINGS, [1, "ann", "user", "Tea"]],
            [["Total"], [2]],
            [HEADINGS[::-1], ["Nuts", "user", "bob", 2]],
        )
    )
    assert stored() == [("ann", ["Tea"]), ("bob", ["Nuts"])]
    assert [problem.split(":")[0] for problem in report.problems] == ["sheet 2"]


def test_a_workbook_in_a_zip_is_read(load):
    book = workbook([HEADINGS, [1, "ann", "user", "Tea"]])
    assert load(zip_of({"tickets.xlsx": book})).messages == 1


def test_a_damaged_workbook_is_refused(load):
    with pytest.raises(Invalid, match="workbook is damaged"):
        load(zip_of({"xl/workbook.xml": "<workbook"}))
