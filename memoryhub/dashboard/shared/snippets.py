"""Requests that people copy and run."""

import json
import shlex
from typing import Any

from django.conf import settings
from django.http import HttpRequest


def origin(request: HttpRequest) -> str:
    return settings.MEMORYHUB_URL or request.build_absolute_uri("/").rstrip("/")


def curl(
    request: HttpRequest, route: str, body: dict[str, Any], key: str | None = None
) -> str:
    address = f"{origin(request)}/api/v1/{route}"
    bearer = key or "$MEMORYHUB_API_KEY"
    lines = [
        f"curl {shlex.quote(address)}",
        f'-H "Authorization: Bearer {bearer}"',
        '-H "Content-Type: application/json"',
        f"-d {shlex.quote(json.dumps(body, ensure_ascii=False))}",
    ]
    return " \\\n  ".join(lines)


def python(request: HttpRequest, route: str, body: dict[str, Any]) -> str:
    return (
        "import json, os, urllib.request\n\n"
        "request = urllib.request.Request(\n"
        f'    "{origin(request)}/api/v1/{route}",\n'
        f"    json.dumps({body!r}).encode(),\n"
        '    {"Authorization": "Bearer " + os.environ["MEMORYHUB_API_KEY"]},\n'
        ")\n"
        'print(json.load(urllib.request.urlopen(request))["reply"])'
    )
