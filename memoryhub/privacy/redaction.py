"""Takes a phrase or a whole message out of a user's data, and runs masking rules over old data."""

from collections.abc import Iterable

from django.db import transaction

from memoryhub.accounts.actors import Actor, Permission
from memoryhub.accounts.models import EndUser, Project
from memoryhub.audit import log as audit
from memoryhub.conversations import history, passages, sessions
from memoryhub.conversations.contexts import scrub_refs, scrub_turns
from memoryhub.conversations.incoming import fingerprint
from memoryhub.conversations.models import Message
from memoryhub.core import limits
from memoryhub.core.errors import Invalid
from memoryhub.core.health import warn
from memoryhub.privacy import storage
from memoryhub.privacy.deletion import facts_only_from, remove_facts_only_from
from memoryhub.privacy.rewriting import Rewriter
from memoryhub.text import masking
from memoryhub.text.sentences import sentences

# Redacting a message that says "Yes, please" should not take those words out of every other.
DISTINCTIVE_LENGTH = 16


@transaction.atomic
def _blank(message: Message, warnings: list[str] | None) -> list[str]:
    """Empties the message, and returns the phrases by which other text may repeat it."""
    session = sessions.lock(message.session)
    row = session.messages.filter(pk=message.pk)
    said = [sentence.rstrip(".!?") for sentence in sentences(message.text)[:200]]
    phrases = [phrase for phrase in said if len(phrase) >= DISTINCTIVE_LENGTH]
    phrases += (
        facts_only_from(row).exclude(content="").values_list("content", flat=True)
    )
    remove_facts_only_from(row, warnings)
    message.sourced.all().delete()
    calls = [
        {
            "id": call.get("id"),
            "type": "function",
            "function": {"name": "redacted", "arguments": "{}"},
        }
        for call in message.tool_calls
    ]
    protocol = {"tool_call_id": message.body.get("tool_call_id"), "tool_calls": calls}
    message.body = {
        "content": masking.REDACTED,
        **{key: value for key, value in protocol.items() if value},
    }
    forms = f"{message.fingerprints} {fingerprint(message)}"
    row.update(
        body=message.body,
        metadata={},
        lessons=[],
        learning="",
        redacted=True,
        fingerprints=forms,
        version=message.version + 1,
    )
    scrub_refs([message.public_id])
    scrub_turns(session, {message.seq})
    passages.reindex(session, row)
    history.invalidate(session, warnings)
    return phrases


def redact(
    actor: Actor,
    message: Message,
    text: str | None = None,
    warnings: list[str] | None = None,
) -> dict[str, int]:
    """Without `text`, the whole message. Returns how many records of each kind changed."""
    session = message.session
    actor.require(Permission.WRITE, session.user)
    if text is not None:
        limits.check_size(text, limits.MEMORY_BYTES, field="text")
        if not text.strip():
            raise Invalid(
                "text is empty. Leave it out to redact the whole message.", field="text"
            )
        held = [message.body, message.metadata]
        # A redacted message is let through, so that a redaction that was cut off can be repeated.
        if (
            masking.rewrite_json(held, masking.by_phrases([text])) == held
            and not message.redacted
        ):
            raise Invalid(
                "The message doesn't contain this text, so nothing was redacted.",
                field="text",
            )
    audit.record(
        actor,
        "message.redact",
        message.public_id,
        user=session.user,
        whole=text is None,
    )
    rewriter = Rewriter(
        masking.by_phrases(_blank(message, warnings) if text is None else [text]),
        warnings=warnings,
    )
    rewriter.changed["messages"] += text is None
    if session.user:
        for user in (
            EndUser.objects.filter(pk=session.user.pk) | session.user.copies.all()
        ):
            rewriter.user(user)
    else:
        rewriter.session(session)
        rewriter.contexts(session.contexts.all())
    return _finish(rewriter)


def _finish(rewriter: Rewriter) -> dict[str, int]:
    if not rewriter.dry_run and not storage.scrub_files():
        warn(
            rewriter.warnings,
            f"{storage.BLOCKED} The old text leaves it as soon as that reader is done.",
        )
    return dict(+rewriter.changed)


def _check_rules(names: Iterable[str]) -> list[str]:
    if not set(names) <= set(masking.RULES):
        raise Invalid(
            f"The masking rules are: {', '.join(masking.RULES)}.", field="masking_rules"
        )
    return [name for name in masking.RULES if name in set(names)]


@transaction.atomic
def set_masking_rules(actor: Actor, names: list[str]) -> None:
    actor.require(Permission.ADMINISTER)
    actor.project.masking_rules = _check_rules(names)
    Project.objects.filter(pk=actor.project.pk).update(
        masking_rules=actor.project.masking_rules
    )
    audit.record(actor, "masking.set", rules=actor.project.masking_rules)


def mask_stored_data(
    actor: Actor, names: list[str], *, dry_run: bool, warnings: list[str] | None = None
) -> dict[str, int]:
    actor.require(Permission.ADMINISTER)
    rewriter = Rewriter(masking.by_rules(_check_rules(names)), dry_run, warnings)
    if not dry_run:
        audit.record(actor, "masking.apply", rules=_check_rules(names))
    rewriter.project(actor.project)
    return _finish(rewriter)
