"""The floor to measure against: one DRF view that makes one indexed query.

It has no middleware, and asks for no key.
"""

import os
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import path

from memoryhub import settings as ours

settings.configure(
    SECRET_KEY=os.urandom(8).hex(),
    ALLOWED_HOSTS=["127.0.0.1"],
    ROOT_URLCONF=__name__,
    DATABASES=ours.DATABASES,
    DEFAULT_AUTO_FIELD=ours.DEFAULT_AUTO_FIELD,
    INSTALLED_APPS=[
        "django.contrib.auth",
        "django.contrib.contenttypes",
        "memoryhub.accounts",
        "memoryhub.agents",
        "memoryhub.conversations",
    ],
    REST_FRAMEWORK={"DEFAULT_AUTHENTICATION_CLASSES": []},
)
application = get_wsgi_application()

# These can be imported only once Django is set up.
from rest_framework.decorators import api_view  # noqa: E402
from rest_framework.response import Response  # noqa: E402

from memoryhub.conversations.models import Message  # noqa: E402


@api_view(["GET"])
def latest(request: Any, session: int) -> Response:
    newest_first = Message.objects.filter(session=session).order_by("-seq")
    return Response(list(newest_first.values("role", "body")[:8]))


urlpatterns = [path("latest/<int:session>", latest)]
