"""Notes and flags, beside a transcript."""

from django import forms
from django.http import HttpResponse
from django.shortcuts import redirect

from memoryhub.accounts.actors import Permission
from memoryhub.conversations import review
from memoryhub.conversations.models import Message, Note, Session
from memoryhub.conversations.sessions import sessions_for
from memoryhub.dashboard.conversations import find
from memoryhub.dashboard.dialogs import bound, dialog, notify, text_area
from memoryhub.dashboard.screen import (
    PageRequest,
    action,
    form_screen,
    link,
    one,
)


@action(Permission.REVIEW)
def add_note(request: PageRequest, pk: int) -> HttpResponse:
    review.add_note(request.actor, find(request, pk), request.POST.get("text", ""))
    notify(request, "The note is added.")
    return redirect(link(request, "conversation", pk))


@form_screen(Permission.REVIEW)
def delete_note(request: PageRequest, pk: int) -> HttpResponse:
    note = one(
        Note.objects.filter(session__in=sessions_for(request.actor)), "note", pk=pk
    )
    return dialog(
        request,
        "Delete this note?",
        lambda _: review.delete_note(request.actor, note),
        button="Delete",
        done="The note is deleted.",
        then=link(request, "conversation", note.session_id),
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
        then=link(
            request, "conversation", session.pk, at=message.seq if message else None
        ),
        stay=message is None,
    )


@form_screen(Permission.REVIEW)
def flag(request: PageRequest, pk: int) -> HttpResponse:
    return flag_dialog(request, find(request, pk), None)
