"""Every route: the API, MCP, the probes and the dashboard."""

from django.urls import include, path

from memoryhub.api.urls import either_way
from memoryhub.server import probes

urlpatterns = [
    path("", include("memoryhub.api.urls")),
    path("", include("memoryhub.integrations.urls")),
    *either_way("healthz", probes.alive),
    *either_way("readyz", probes.ready),
    *either_way("metrics", probes.Metrics.as_view()),
    path("", include("memoryhub.dashboard.urls")),
]

handler400 = "memoryhub.dashboard.shared.errors.bad_request"
handler403 = "memoryhub.dashboard.shared.errors.forbidden"
handler404 = "memoryhub.dashboard.shared.errors.not_found"
handler500 = "memoryhub.dashboard.shared.errors.server_error"
