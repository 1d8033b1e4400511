"""Serves the images of messages and of recorded prompts to the pages that show them."""

from itertools import islice
from typing import Any

from django.http import HttpResponse

from memoryhub.accounts.actors import Permission
from memoryhub.audit import log as audit
from memoryhub.chat.prompting.prompt import Prompt
from memoryhub.conversations.contexts import find_context
from memoryhub.conversations.images import filled
from memoryhub.conversations.sessions import find_message
from memoryhub.core.errors import NotFound
from memoryhub.dashboard.shared.screen import PageRequest, screen, whole_number
from memoryhub.text import images

NO_IMAGE = "There is no such image, or it is not of a kind that can be shown."
# For an image that is opened by itself: nothing may load or run. The styles are the
# browser's own, by which it fits the image to the window.
POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox"
)


@screen(Permission.READ, or_on_test_users=True)
def of_message(request: PageRequest, ref: str) -> HttpResponse:
    message = find_message(request.actor, ref)
    response = _image(request, message.session_id, message.body)
    audit.record(request.actor, "image.view", ref, user=message.session.user)
    return response


@screen(Permission.READ, or_on_test_users=True)
def of_prompt(request: PageRequest, ref: str) -> HttpResponse:
    context = find_context(request.actor, ref)
    response = _image(request, context.session_id, Prompt.stored(context).outline)
    audit.record(request.actor, "image.view", ref, user=context.user)
    return response


def _image(request: PageRequest, session_pk: int | None, holder: Any) -> HttpResponse:
    """The holder's image whose number, from 0, is the query's `n`."""
    number = whole_number(request.GET, "n") or 0
    chosen = islice(images.images_in(holder), number, number + 1)
    parts = filled(session_pk, [image.part for image in chosen])
    image = next(images.images_in(parts), None)
    if image is None or not image.format:
        raise NotFound(NO_IMAGE)
    return HttpResponse(
        images.decoded(image.data),
        content_type=f"image/{image.format}",
        headers={
            "Content-Security-Policy": POLICY,
            "X-Content-Type-Options": "nosniff",
        },
    )
