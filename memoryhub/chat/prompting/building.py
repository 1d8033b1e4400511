"""The prompt step of a turn: lays out what was recalled, and records the result."""

from dataclasses import replace
from functools import partial
from typing import Any

from django.db import transaction

from memoryhub.accounts.locks import LockedUser, lock_user
from memoryhub.accounts.models import EndUser
from memoryhub.agents.connections import choose_model
from memoryhub.chat import drop_in
from memoryhub.chat.prompting import budget, quoting, storing
from memoryhub.chat.prompting.block import Block
from memoryhub.chat.prompting.prompt import CHANGED, Prompt, Situation
from memoryhub.chat.prompting.recalling import Material, recall
from memoryhub.conversations import sessions
from memoryhub.conversations.models import Context, ContextItem, Session
from memoryhub.conversations.window import Turn, turn_tokens
from memoryhub.conversations.wire import shaping
from memoryhub.core.errors import Conflict
from memoryhub.core.warnings import collected
from memoryhub.text.tokens import MESSAGE_OVERHEAD, count_tokens

Kind = ContextItem.Kind
MOST_ATTEMPTS = 5
# A caller's long history would otherwise add hundreds of rows to each record.
MOST_TURNS_LISTED = 20
TOKEN_PARTS = ("instructions", "profile", "facts", "messages", "summary")


def build(situation: Situation) -> Prompt:
    """Recalls and builds a prompt, without recording it."""
    return _assemble(situation, recall(situation))


def build_and_record(situation: Situation) -> Prompt:
    """Recalls, builds a prompt and saves it.

    No lock is held while it is built. A deletion or redaction in that time can't scrub
    it, so it is then built again.
    """
    for _ in range(MOST_ATTEMPTS):
        prompt = build(situation)
        built_at = _mark_of_changes(situation.scope.user, situation.session)
        with transaction.atomic():
            user = _lock(situation)
            is_unchanged = _mark_of_changes(user, situation.session) == built_at
            if is_unchanged and storing.save_if_current(prompt):
                return prompt
        # The next attempt reads everything afresh, the window too.
        scope = replace(situation.scope, user=user)
        situation = replace(situation, scope=scope, turns=[])
    raise Conflict(CHANGED)


def _lock(situation: Situation) -> LockedUser | None:
    """Locks the session and the user. Returns the prompt's user, as they are now."""
    user = situation.scope.user
    if situation.session:
        session = sessions.lock(situation.session)
        return sessions.locked_user(session) if user else None
    if user:
        return lock_user(user.pk)
    return None


def _mark_of_changes(user: EndUser | None, session: Session | None) -> int | None:
    """A number that changes whenever a message that a prompt may show does."""
    if user:
        return user.index_epoch
    if session:
        return session.history_version
    return None


def _assemble(situation: Situation, material: Material) -> Prompt:
    arrange = partial(
        shaping.arrange,
        demands=_demands(situation, material.history.turns),
        awaits_reply=situation.awaits_reply,
    )
    fitted = budget.fit(material, situation.allowed_tokens, arrange)
    window = fitted.window
    drop_in.warn_of_omissions(material.history.offered, window)
    pieces = arrange(window)
    context = Context(
        project=situation.scope.project,
        session=situation.session,
        user=situation.scope.user,
        agent_version=situation.version,
        model=situation.model,
        backend=material.history.backend,
        query=material.query,
        searched=_how_searched(material),
        question_seq=material.question.seq if material.question else None,
        window=[[piece.seq, piece.message] for piece in pieces],
        in_pieces=True,
        timings=material.timings,
        warnings=collected(),
    )
    prompt = Prompt(context, [])
    items = [
        *material.variables,
        *(line.item for line in material.always_on),
        *fitted.items,
        *material.summary,
        *material.corrections,
        *_turns_left_out(material.history.turns, window),
    ]
    for item in items:
        if item.dropped:
            item.rendered = ""
        prompt.add(item)
    block = fitted.block
    changing = block.changing_layout()
    if material.is_split:
        context.layout = _layout(material, block.still_layout())
        if changing:
            context.beside = {"before": _newest_question(pieces), "layout": changing}
    else:
        context.layout = _layout(material, changing)
    context.tokens = _token_counts(material, context, block, pieces)
    return prompt


def _how_searched(material: Material) -> dict[str, Any] | None:
    """How the query was read. None if nothing was searched for."""
    if material.searched is None:
        return None
    described = material.searched.described()
    return {key: value for key, value in described.items() if value and key != "text"}


def _newest_question(pieces: list[Turn]) -> int:
    """The index of the first piece of the user's last message, or else the end."""
    roles = [piece.role for piece in pieces]
    for index in reversed(range(len(roles))):
        if roles[index] == "user" and roles[index - 1 : index] != ["user"]:
            return index
    return len(pieces)


def _demands(situation: Situation, turns: list[Turn]) -> shaping.Demands:
    """Those of the turn's model. A caller's own model is taken to be the agent's."""
    name = situation.model
    if not name and shaping.depends_on_model(turns):
        model = choose_model(situation.scope.project.pk, situation.version.model)
        name = model.name if model else ""
    return replace(shaping.Demands.of(name), tools=situation.tools)


def _turns_left_out(turns: list[Turn], window: list[Turn]) -> list[ContextItem]:
    in_window = {turn.seq for turn in window}
    left_out = [turn for turn in turns if turn.seq not in in_window]
    labels = [f"Message {turn.seq} ({turn.role})" for turn in left_out]
    if len(left_out) > MOST_TURNS_LISTED:
        labels = [
            f"{len(left_out)} messages, from {left_out[0].seq} to {left_out[-1].seq}"
        ]
    return [
        ContextItem(kind=Kind.TURN, content=label, dropped=ContextItem.Dropped.BUDGET)
        for label in labels
    ]


def _layout(material: Material, block: quoting.Layout) -> quoting.Layout:
    """The system prompt: the instructions, and then the block of memory."""
    layout: quoting.Layout = []
    for piece in material.template:
        if isinstance(piece, ContextItem):
            layout.append(piece.position)
        elif piece:
            layout.append(piece)
    if material.instructions and block:
        layout.append("\n\n")
    return layout + block


def _token_counts(
    material: Material, context: Context, block: Block, window: list[Turn]
) -> dict[str, int]:
    """What each part of the prompt costs. The date counts with the instructions."""
    counts = {key: block.tokens[key] for key in TOKEN_PARTS}
    counts["instructions"] += count_tokens(material.instructions)
    if context.layout:
        counts["instructions"] += MESSAGE_OVERHEAD
    counts["window"] = turn_tokens(window)
    if context.beside and context.beside["before"] == len(window):
        counts["window"] += MESSAGE_OVERHEAD
    return counts
