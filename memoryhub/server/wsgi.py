"""For `runserver` and other WSGI servers. Load it after any fork, not before."""

import os

from django.core.wsgi import get_wsgi_application

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "memoryhub.settings")
application = get_wsgi_application()

from memoryhub.server import startup, workers  # noqa: E402 - these need Django set up

startup.prepare()
startup.check_single_chroma_process()
workers.start("web")
