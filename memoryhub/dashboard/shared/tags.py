"""Template tags and filters. Whatever they are given stays text."""

import json
import re
from datetime import datetime
from difflib import SequenceMatcher
from typing import Any

from django import template
from django.template.defaulttags import CsrfTokenNode
from django.templatetags.static import static
from django.utils import timezone
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString, mark_safe
from markdown_it import MarkdownIt

from memoryhub.accounts.actors import Permission
from memoryhub.dashboard.shared import form_tokens
from memoryhub.dashboard.shared.screen import link
from memoryhub.text.sentences import shorten

register = template.Library()

LONGEST_MARKDOWN = 30_000
LONGEST_DIFF = 4000
TOKEN_LABELS = {
    "instructions": "Instructions",
    "facts": "Facts",
    "messages": "Past messages",
    "summary": "Summary",
    "window": "History",
}

# Without `reference`, whose definitions would vanish from the page, and without images.
_markdown = MarkdownIt("commonmark", {"html": False, "breaks": True})
_markdown.enable(["table", "strikethrough"]).disable(["image", "reference"])


def _link_open(renderer: Any, tokens: Any, index: int, options: Any, env: Any) -> str:
    tokens[index].attrs |= {
        "rel": "noopener noreferrer nofollow",
        "title": tokens[index].attrs["href"],
    }
    return renderer.renderToken(tokens, index, options, env)


_markdown.add_render_rule("link_open", _link_open)
_markdown.add_render_rule("th_open", lambda *_: "<th>")
_markdown.add_render_rule("td_open", lambda *_: "<td>")


@register.filter
def markdown(text: str) -> SafeString:
    if len(text) > LONGEST_MARKDOWN:
        return format_html('<p class="verbatim">{}</p>', text)
    return mark_safe(_markdown.render(text))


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
    return SafeString(' aria-current="page"' if is_current else "")


@register.simple_tag(takes_context=True)
def nav(
    context: Any, screen_name: str, label: str, icon_name: str, *also: str
) -> SafeString:
    """Current on every page under its address, and under the sections in `also`."""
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
    """The page's script puts it in the viewer's zone."""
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
    try:
        parsed = json.loads(value) if isinstance(value, str) else value
        return json.dumps(parsed, indent=2, ensure_ascii=False)
    except (ValueError, RecursionError):
        return value


@register.filter
def brief(text: str, length: int = 120) -> str:
    return shorten(text, length)


@register.filter
def spaced(name: str) -> str:
    return name.replace("_", " ")


@register.simple_tag
def diff(before: str, after: str) -> SafeString:
    old, new = (re.findall(r"\s+|\w+|.", text) for text in (before, after))
    changes: Any = [("replace", 0, len(old), 0, len(new))]
    if len(old) + len(new) <= LONGEST_DIFF:
        changes = SequenceMatcher(None, old, new, autojunk=False).get_opcodes()
    pieces = []
    for change, start, end, new_start, new_end in changes:
        removed, added = "".join(old[start:end]), "".join(new[new_start:new_end])
        if change == "equal":
            pieces.append(("span", added))
        else:
            pieces += [("del", removed), ("ins", added)]
    return format_html_join(
        "", "<{0}>{1}</{0}>", (piece for piece in pieces if piece[1])
    )


@register.inclusion_tag("shared/parts/token_bar.html")
def token_bar(tokens: dict[str, int]) -> dict[str, Any]:
    parts = []
    start = 0
    for name, label in TOKEN_LABELS.items():
        if count := tokens.get(name):
            parts.append({"name": name, "label": label, "count": count, "start": start})
            start += count
    return {"parts": parts, "total": sum(tokens.values())}
