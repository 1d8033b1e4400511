"""The tags and filters that every template has. They escape what they are given."""

import json
from datetime import datetime
from typing import Any

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html
from django.utils.safestring import SafeString

from memoryhub.accounts.actors import Permission
from memoryhub.dashboard.shared import form_tokens, markup
from memoryhub.dashboard.shared.screen import link
from memoryhub.text.sentences import shorten

register = template.Library()
register.filter("markdown", markup.markdown)
register.filter("without_markdown", markup.without_markdown)
register.simple_tag(markup.diff)


TOKEN_LABELS = {
    "instructions": "Instructions",
    "profile": "Profile",
    "facts": "Facts",
    "messages": "Past messages",
    "further": "Further",
    "summary": "Summary",
    "window": "History",
}


@register.simple_tag(takes_context=True)
def csrf_token(context: Any) -> SafeString:
    """Django's tag, followed by the token that guards against repeats and sign-outs.

    It takes the place of Django's own, so every form has both, the admin's too.
    """
    csrf_input = CsrfTokenNode().render(context)
    request = context.get("request")
    if request is None or not request.user.is_authenticated:
        return SafeString(csrf_input)
    return format_html(
        '{}<input type="hidden" name="{}" value="{}">',
        csrf_input,
        form_tokens.FIELD,
        form_tokens.new_token(request.user.pk),
    )


@register.simple_tag
def icon(name: str) -> SafeString:
    return format_html(
        '<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>',
        static("icons.svg"),
        name,
    )


@register.simple_tag(takes_context=True)
def at(context: Any, screen_name: str, /, *args: Any, **query: Any) -> str:
    """A screen's address in the current project."""
    return link(context["request"], screen_name, *args, **query)


@register.simple_tag(takes_context=True)
def user_link(context: Any, user: Any, nobody: str = "Every user") -> SafeString:
    """A link to a user's page, or the words in `nobody` if there is no user."""
    if not user:
        return format_html('<span class="muted">{}</span>', nobody)
    address = link(context["request"], "user", user.pk)
    anchor = format_html('<a href="{}">{}</a>', address, shorten(user.label, 60))
    if user.is_test:
        return format_html('{} <span class="badge">test</span>', anchor)
    return anchor


def _section(path: str) -> str:
    """The part of a path that follows /p/PROJECT/."""
    return path.split("/")[3]


def _current(is_current: bool) -> SafeString:
    if is_current:
        return SafeString(' aria-current="page"')
    return SafeString("")


@register.simple_tag(takes_context=True)
def nav(
    context: Any, screen_name: str, label: str, icon_name: str, *also: str
) -> SafeString:
    """A link in the sidebar.

    It is marked as current on every page under its address, and under the sections
    in `also`.
    """
    address = link(context["request"], screen_name)
    is_current = _section(context["request"].path) in (_section(address), *also)
    return format_html(
        '<a href="{}"{}>{} {}</a>',
        address,
        _current(is_current),
        icon(icon_name),
        label,
    )


@register.simple_tag(takes_context=True)
def tab(context: Any, screen_name: str, label: str) -> SafeString:
    address = link(context["request"], screen_name)
    return format_html(
        '<a href="{}"{}>{}</a>',
        address,
        _current(context["request"].path == address),
        label,
    )


@register.simple_tag
def message_classes(message: Any, target_seq: int | None, inspected: Any) -> str:
    states = {
        "target": message.seq == target_seq,
        "replaced": message.replaced,
        "inspected": message == inspected,
    }
    held = [name for name, holds in states.items() if holds]
    return " ".join(["message", message.role, *held])


@register.filter
def may(actor: Any, permission: str) -> bool:
    return any(held.name == permission for held in actor.permissions)


@register.filter
def may_change(actor: Any, user: Any) -> bool:
    return actor.may(Permission.WRITE, user or None)


@register.filter
def when(moment: datetime | None, style: str = "") -> SafeString:
    """A <time> element, which the page's script formats in the given style."""
    if not moment:
        return SafeString("")
    return format_html(
        '<time datetime="{}" data-style="{}">{}</time>',
        moment.isoformat(),
        style,
        f"{timezone.localtime(moment):%-d %b %Y, %H:%M %Z}",
    )


@register.filter
def pretty(value: Any) -> str:
    """A value, or a text of JSON, as indented JSON. Other text stays as it is."""
    try:
        parsed = value
        if isinstance(value, str):
            parsed = json.loads(value)
        return json.dumps(parsed, indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return value


@register.filter
def brief(text: str, length: int = 120) -> str:
    return shorten(text, length)


@register.filter
def spaced(name: str) -> str:
    return name.replace("_", " ")


@register.inclusion_tag("shared/parts/token_bar.html")
def token_bar(tokens: dict[str, int]) -> dict[str, Any]:
    parts = []
    start = 0
    for name, label in TOKEN_LABELS.items():
        count = tokens.get(name)
        if count:
            parts.append({"name": name, "label": label, "count": count, "start": start})
            start += count
    return {"parts": parts, "total": sum(tokens.values())}
