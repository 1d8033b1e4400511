"""The route of MCP over HTTP."""

from memoryhub.api.urls import either_way
from memoryhub.integrations import mcp_http

urlpatterns = either_way("mcp", mcp_http.answer)
