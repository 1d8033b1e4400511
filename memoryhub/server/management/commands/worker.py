"""The `worker` command."""

import signal
import threading
from typing import Any

from memoryhub.server import commands, startup, workers
from memoryhub.stores import presence


class Command(commands.Command):
    help = "Runs background jobs and no web server. Any number may run at once."

    def handle(self, *args: Any, **options: Any) -> None:
        startup.check_single_chroma_process()
        stopped = threading.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            signal.signal(number, lambda *_: stopped.set())
        workers.start("worker")
        self.stdout.write("The worker is running.")
        self.stdout.flush()
        stopped.wait()
        workers.attempt(presence.withdraw)
