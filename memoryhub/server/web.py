"""Runs the web server. granian answers from a child process, where jobs run too."""

import multiprocessing
import os
import socket
import threading
import time
from functools import partial
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.wsgi import get_wsgi_application
from django.db import connection
from django.urls import get_resolver
from granian import Granian
from granian.constants import Interfaces
from granian.log import LogLevels

from memoryhub.server import workers
from memoryhub.server.gateway import Gateway

# Each streamed reply holds one.
THREADS = 320
STOP_SECONDS = 5


def check_address(host: str, port: int) -> str:
    """Returns the address to bind, if it is free.

    granian would share a port with another granian, and half the requests go astray.
    """
    try:
        candidates = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
        family, kind, _, _, address = candidates[0]
        with socket.socket(family, kind) as probe:
            probe.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            probe.bind(address)
    except (OSError, OverflowError) as error:
        cause = getattr(error, "strerror", None) or str(error)
        raise ImproperlyConfigured(
            f"{host}:{port} can't be used ({cause}). Choose another with --port."
        ) from error
    return str(address[0])


def _follow_parent(parent: int) -> None:
    """Ends this process when its parent is killed, so that the port comes free."""
    while os.getppid() == parent:
        time.sleep(0.2)
    os._exit(1)


def _load(parent: int, run_jobs: bool) -> Any:
    threading.Thread(target=_follow_parent, args=[parent], daemon=True).start()
    application = get_wsgi_application()
    workers.start("web", run_jobs=run_jobs)
    return Gateway(application, THREADS)


def serve(address: str, port: int, *, run_jobs: bool) -> None:
    # Imports every view now, so that the first request doesn't wait for that.
    _ = get_resolver().url_patterns
    # The child must not share the parent's connections.
    connection.close()
    close_pool = getattr(connection, "close_pool", None)
    if close_pool:
        close_pool()
    # Forking hands the child the settings as they are, and saves a second start-up.
    multiprocessing.set_start_method("fork", force=True)
    server = Granian(
        "memoryhub",
        address=address,
        port=port,
        interface=Interfaces.ASGINL,
        backpressure=4 * THREADS,
        websockets=False,
        respawn_failed_workers=True,
        workers_kill_timeout=STOP_SECONDS,
        log_level=LogLevels.error,
        log_dictconfig={"disable_existing_loggers": False},
    )
    server.serve(target_loader=partial(_load, os.getpid(), run_jobs), wrap_loader=False)
