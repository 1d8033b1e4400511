"""Notes and flags, beside a transcript."""

from typing import Any

from django import forms
from django.http import HttpResponse, QueryDict
from django.shortcuts import render

from memoryhub.accounts.actors import Permission
from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Note, Session
from memoryhub.conversations.sessions import sessions_for
from memoryhub.dashboard.shared.dialogs import (
    announce,
    bound,
    dialog,
    submit,
    text_area,
)
from memoryhub.dashboard.shared.screen import (
    PageRequest,
    form_screen,
    link,
    one,
    sending_page,
)
from memoryhub.dashboard.support.conversations import find, newest_notes

NOTES_TEMPLATE = "support/conversations/panel.html#notes"


def place_in(request: PageRequest, session_pk: int, *, at: int | None = None) -> str:
    """A conversation's address, with the filter and position that it was left at."""
    address = link(request, "conversation", session_pk)
    page = sending_page(request)
    query = QueryDict(mutable=True)
    if page.path == address:
        query = QueryDict(page.query, mutable=True)
    if at is not None:
        query["at"] = str(at)
    if not query:
        return address
    return f"{address}?{query.urlencode()}"


class NewNote(forms.Form):
    text = text_area("New note", error_messages={"required": "The note is empty."})


@form_screen(Permission.REVIEW)
def add_note(request: PageRequest, pk: int) -> HttpResponse:
    """Adds a note. For htmx it redraws only the notes, so the transcript stays put."""
    session = find(request, pk)
    form = bound(request, NewNote)
    done = "The note is added."

    def add(data: dict[str, Any]) -> Note:
        return review.add_note(request.actor, session, data["text"])

    if not request.htmx:
        # The form's address carries the query of the conversation's page.
        back = link(request, "conversation", pk, **request.GET.dict())
        return dialog(
            request, "Add a note", add, form=form, button="Add", done=done, then=back
        )
    is_added = submit(form, add)
    shown = {"session": session, "notes": newest_notes(session)}
    if is_added:
        return announce(render(request, NOTES_TEMPLATE, shown), done)
    return render(request, NOTES_TEMPLATE, {**shown, "note_form": form})


@form_screen(Permission.REVIEW)
def delete_note(request: PageRequest, pk: int) -> HttpResponse:
    notes = Note.objects.filter(session__in=sessions_for(request.actor))
    note = one(notes, "note", pk=pk)
    return dialog(
        request,
        "Delete this note?",
        lambda _: review.delete_note(request.actor, note),
        button="Delete",
        done="The note is deleted.",
        then=place_in(request, note.session_id),
        danger=True,
    )


class Reason(forms.Form):
    reason = text_area("What is wrong?", required=False)


def flag_dialog(
    request: PageRequest, session: Session, message: Message | None
) -> HttpResponse:
    return dialog(
        request,
        "Flag for review",
        lambda data: review.raise_flag(request.actor, session, message=message, **data),
        form=bound(request, Reason),
        button="Flag",
        done="Flagged. It is now in the review queue.",
        then=place_in(request, session.pk, at=message.seq if message else None),
        stay=message is None,
    )


@form_screen(Permission.REVIEW)
def flag(request: PageRequest, pk: int) -> HttpResponse:
    return flag_dialog(request, find(request, pk), None)
