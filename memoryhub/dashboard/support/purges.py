"""Deleting or muting: one record, or every one that a list's filter matches."""

from django.http import HttpResponse

from memoryhub.accounts.actors import Permission
from memoryhub.conversations.models import Message, Session
from memoryhub.conversations.sessions import find_message
from memoryhub.dashboard.shared.bulk import counted_dialog
from memoryhub.dashboard.shared.screen import PageRequest, form_screen, link
from memoryhub.dashboard.support import conversations
from memoryhub.dashboard.support.conversation_filter import ConversationFilter
from memoryhub.dashboard.support.memory_forms import MemoryFilter
from memoryhub.dashboard.support.messages import place_of
from memoryhub.memories.models import Memory
from memoryhub.memories.scopes import find_memory
from memoryhub.privacy.models import Tally

Action = Tally.Action
FOR_GOOD = "This can't be undone. It removes:"
EVERY_PAGE = "This covers every page of the list, and can't be undone. It removes:"


@form_screen(Permission.WRITE, or_on_test_users=True)
def delete_conversation(request: PageRequest, pk: int) -> HttpResponse:
    session = conversations.find(request, pk)
    may_list = request.actor.may(Permission.READ)
    return counted_dialog(
        request,
        "Delete this conversation?",
        Action.DELETE_SESSIONS,
        Session.objects.filter(pk=session.pk),
        lead=FOR_GOOD,
        button="Delete",
        done="The conversation is deleted.",
        then=link(request, "conversations" if may_list else "playground"),
    )


@form_screen(Permission.WRITE, or_on_test_users=True)
def delete_message(request: PageRequest, ref: str) -> HttpResponse:
    message = find_message(request.actor, ref)
    return counted_dialog(
        request,
        "Delete this message?",
        Action.DELETE_MESSAGES,
        Message.objects.filter(pk=message.pk),
        lead=FOR_GOOD,
        button="Delete",
        done="The message is deleted.",
        then=place_of(request, message),
    )


@form_screen(Permission.WRITE, or_on_test_users=True)
def delete_memory(request: PageRequest, ref: str) -> HttpResponse:
    memory = find_memory(request.actor, ref)
    then = link(request, "memories")
    if memory.user_id:
        then = link(request, "user", memory.user_id)
    return counted_dialog(
        request,
        "Delete this memory?",
        Action.DELETE_MEMORIES,
        Memory.objects.filter(pk=memory.pk),
        lead=f"It won't be learned again from the same messages. {FOR_GOOD}",
        button="Delete",
        done="The memory is deleted.",
        then=then,
        stay="stay" in request.GET,
    )


@form_screen(Permission.WRITE)
def purge_conversations(request: PageRequest) -> HttpResponse:
    chosen = ConversationFilter(request).strictly()
    which = "every matching conversation" if chosen.given else "all conversations"
    return counted_dialog(
        request,
        f"Purge {which}?",
        Action.DELETE_SESSIONS,
        chosen.rows(),
        lead=f"{chosen.in_a_sentence()} {EVERY_PAGE}".strip(),
        button="Purge",
        then=link(request, "conversations"),
    )


def _which_memories(chosen: MemoryFilter) -> str:
    return "every matching memory" if chosen.given else "all memories"


@form_screen(Permission.WRITE)
def delete_memories(request: PageRequest) -> HttpResponse:
    chosen = MemoryFilter(request).strictly()
    return counted_dialog(
        request,
        f"Delete {_which_memories(chosen)}?",
        Action.DELETE_MEMORIES,
        chosen.rows(),
        lead=EVERY_PAGE,
        button="Delete",
        then=link(request, "memories"),
        stay=True,
    )


@form_screen(Permission.WRITE)
def mute_memories(request: PageRequest) -> HttpResponse:
    chosen = MemoryFilter(request).strictly()
    return counted_dialog(
        request,
        f"Mute {_which_memories(chosen)}?",
        Action.MUTE_MEMORIES,
        chosen.rows().exclude(status=Memory.Status.MUTED),
        lead="This covers every page of the list.",
        button="Mute",
        then=link(request, "memories"),
        stay=True,
    )
