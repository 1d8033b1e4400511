"""The API's routes, its OpenAPI document and its docs page."""

from typing import Any

from django.urls import URLPattern, path, re_path
from drf_spectacular.views import SpectacularAPIView, SpectacularSwaggerSplitView

from memoryhub.api import errors
from memoryhub.api.protocols import chat, completions, openai_errors, ui_chat
from memoryhub.api.protocols.responses.route import Responses
from memoryhub.api.resources import (
    agents,
    audit,
    contexts,
    erasures,
    exports,
    feedback,
    memories,
    messages,
    quality,
    search,
    sessions,
    users,
    webhooks,
)
from memoryhub.api.sdk_items import routes as sdk_items

ROUTES: dict[str, Any] = {
    "api/v1/sessions/<str:session_id>/messages": sessions.Transcript,
    "api/v1/sessions/<str:session_id>/history": sessions.History,
    "api/v1/sessions/<str:session_id>/ui-messages": ui_chat.UiHistory,
    "api/v1/search": search.Search,
    "api/v1/chat": chat.Chat,
    "api/chat": ui_chat.UiChat,
    "api/chat/<str:session_id>/stream": ui_chat.UiResumption,
    "api/v1/sessions": sessions.Sessions,
    "api/v1/sessions/<str:session_id>": sessions.OneSession,
    "api/v1/sessions/<str:session_id>/items": sdk_items.Items,
    "api/v1/sessions/<str:session_id>/items/pop": sdk_items.Pop,
    "api/v1/sessions/<str:session_id>/items/recall": sdk_items.Recall,
    "api/v1/messages/<slug:message_id>": messages.OneMessage,
    "api/v1/messages/<slug:message_id>/redact": messages.Redaction,
    "api/v1/feedback": feedback.Ratings,
    "api/v1/quality": quality.Quality,
    "api/v1/memories": memories.Memories,
    "api/v1/memories/<slug:memory_id>": memories.OneMemory,
    "api/v1/memories/<slug:memory_id>/revisions": memories.Revisions,
    "api/v1/context": contexts.NewContext,
    "api/v1/contexts/<slug:context_id>": contexts.OneContext,
    "api/v1/agents": agents.Agents,
    "api/v1/agents/<str:name>": agents.OneAgent,
    "api/v1/users": users.Users,
    "api/v1/users/<path:user_id>": users.OneUser,
    "api/v1/tokens": users.Tokens,
    "api/v1/erasures": erasures.Erasures,
    "api/v1/erasures/<slug:erasure_id>": erasures.OneErasure,
    "api/v1/webhooks": webhooks.Webhooks,
    "api/v1/webhooks/<slug:webhook_id>": webhooks.OneWebhook,
    "api/v1/export": exports.Export,
    "api/v1/audit": audit.Audit,
    "v1/chat/completions": completions.Completions,
    "v1/responses": Responses,
    "v1/models": completions.Models,
    "v1/models/<str:name>": completions.Models,
}


def either_way(route: str, view: Any, name: str | None = None) -> list[URLPattern]:
    """Routes with and without a final slash. A redirect would lose a POST's body."""
    return [path(route, view, name=name), path(f"{route}/", view)]


def _endpoint_patterns() -> list[URLPattern]:
    patterns = []
    for route, endpoint in ROUTES.items():
        patterns += either_way(route, endpoint.as_view())
    return patterns


urlpatterns = [
    *_endpoint_patterns(),
    *either_way("api/schema", SpectacularAPIView.as_view(), "schema"),
    *either_way(
        "api/docs", SpectacularSwaggerSplitView.as_view(url_name="schema"), "api-docs"
    ),
    re_path(r"^api/", errors.no_such_route),
    re_path(r"^v1/", openai_errors.no_such_route),
]
