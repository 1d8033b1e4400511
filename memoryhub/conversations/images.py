"""Stores the images of messages, puts them back for a reader, and deletes them.

Writers hold the session's lock. They also lock an image's row, since sessions with no
user share images and no lock, as do a user and their sandbox copies.
"""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from typing import Any, TypeVar

from django.db import transaction
from django.db.models import QuerySet, TextField
from django.db.models.functions import Cast

from memoryhub.conversations.models import Attachment, Image, Message, Session
from memoryhub.core import limits
from memoryhub.core.database import batches
from memoryhub.text import images

Item = TypeVar("Item")


def _locked(rows: QuerySet[Image]) -> QuerySet[Image]:
    # Always in one order, so that nothing deadlocks.
    return rows.select_for_update().only("pk").order_by("digest", "pk")


def _stored(session: Session, digest: str, data: str | None) -> Image | None:
    """The session's user's image, stored now if it is new and `data` is given."""
    alike = _locked(Image.objects.filter(project=session.project_id, digest=digest))
    # A sandbox copy is erased with its original, so it can use the original's.
    original = session.user.copy_of_id if session.user else None
    if original and (image := alike.filter(user=original).first()):
        return image
    if data is None:
        return alike.filter(user=session.user).first()
    new = {"project_id": session.project_id, "digest": digest, "data": data}
    image, _ = alike.get_or_create(user=session.user, defaults=new)
    return image


def keep(session: Session, messages: Sequence[Message]) -> None:
    """Stores the images of these saved messages, and attaches them."""
    holders: dict[str, list[Message]] = {}
    data_by_digest: dict[str, str] = {}
    for message in messages:
        if images.is_flat(message.body):
            continue
        data_by_digest |= message.image_data
        for digest in images.digests_in(message.body):
            holders.setdefault(digest, []).append(message)
    if not holders:
        return
    attachments = []
    for digest in sorted(holders):
        if image := _stored(session, digest, data_by_digest.get(digest)):
            attachments += [
                Attachment(message=message, image=image) for message in holders[digest]
            ]
    Attachment.objects.bulk_create(attachments, ignore_conflicts=True)


def _delete_if_unused(image_pks: Collection[int]) -> None:
    for batch in batches(image_pks):
        rows = Image.objects.filter(pk__in=batch)
        # Whoever is attaching one of them commits first, and is seen below.
        list(_locked(rows))
        rows.filter(attachments=None).only("pk").delete()


def _detach(attachments: QuerySet[Attachment]) -> None:
    image_pks = set(attachments.values_list("image", flat=True))
    if image_pks:
        attachments.delete()
        _delete_if_unused(image_pks)


def release(messages: Sequence[Message]) -> None:
    """Deletes the messages' images, unless another message holds them too."""
    _detach(Attachment.objects.filter(message__in=messages))


def follow_edit(session: Session, message: Message) -> None:
    """Stores an edited message's new images, and releases those that it has lost.

    One that a recorded prompt shows stays, as the old words do.
    """
    keep(session, [message])
    lost = message.attachments.exclude(
        image__digest__in=images.digests_in(message.body)
    )
    prompts = session.contexts.annotate(raw=Cast("window", TextField()))
    unshown = [
        pk
        for pk, digest in lost.values_list("pk", "image__digest")
        if not prompts.filter(raw__contains=digest).exists()
    ]
    _detach(Attachment.objects.filter(pk__in=unshown))


def give_to_user(session: Session) -> None:
    """Makes the images of a session that has just been given its user theirs."""
    attachments = Attachment.objects.filter(message__session=session)
    former_pks = set(attachments.values_list("image", flat=True))
    for pk in former_pks:
        former = Image.objects.get(pk=pk)
        own = _stored(session, former.digest, former.data)
        attachments.filter(image=pk).update(image=own)
    _delete_if_unused(former_pks)


def share(copies: dict[int, Message]) -> None:
    """Attaches to sandbox copies, given by their originals' keys, the same images."""
    for batch in batches(copies):
        held = Attachment.objects.filter(message__in=batch)
        Attachment.objects.bulk_create(
            Attachment(message=copies[message_pk], image_id=image_pk)
            for message_pk, image_pk in held.values_list("message", "image")
        )


@transaction.atomic
def drop_unused() -> None:
    """Deletes the images whose last holder was a sandbox copy that is now gone."""
    unused = Image.objects.filter(attachments=None)
    _delete_if_unused(list(unused.values_list("pk", flat=True)))


def filled(session_pk: int | None, messages: list[Any]) -> list[Any]:
    """The messages with their images' data. Only the session's own are looked up."""
    digests = images.digests_in(messages)
    if not digests:
        return messages
    held = Attachment.objects.filter(message__session=session_pk).values("image")
    found = Image.objects.filter(pk__in=held, digest__in=digests)
    return images.with_data(messages, dict(found.values_list("digest", "data")))


def light_batches(
    items: Iterable[Item], size: int, body_of: Callable[[Item], Any]
) -> Iterator[list[Item]]:
    """Batches of up to `size` items, which end early when their images grow large."""
    batch: list[Item] = []
    weight = 0
    for item in items:
        batch.append(item)
        weight += images.image_bytes(body_of(item))
        if len(batch) == size or weight > limits.IMAGE_BYTES_IN_HAND:
            yield batch
            batch, weight = [], 0
    if batch:
        yield batch
