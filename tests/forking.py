"""Runs MemoryHub's command line in a process that has its libraries loaded already.

Most of a start goes on importing them, so a fork server does that once. MemoryHub's
own code and settings are still loaded anew in each process.
"""

import gc
import multiprocessing
import os
import subprocess
import sys

# None of these may read Django's settings as it is imported.
LIBRARIES = """
    charset_normalizer cryptography.fernet dateutil.parser django.contrib.admin
    django.contrib.postgres.search django.core.management django.core.wsgi
    django.db.backends.postgresql.base django.db.backends.sqlite3.base
    django.db.migrations.executor django.template.defaulttags django.test
    django.views.generic granian huey huggingface_hub.file_download jsonschema
    markdown_it numpy onnxruntime openai openai.resources.chat phonenumbers
    prometheus_client psycopg_pool pygments.lexers pytest redis requests tokenizers yaml
""".split()

fork_server = multiprocessing.get_context("forkserver")
fork_server.set_forkserver_preload(LIBRARIES)


def _run_command(arguments, environment, folder, output, errors):
    sys.dont_write_bytecode = False
    from django.conf import settings

    from memoryhub import cli

    assert not settings.configured, "One of LIBRARIES has read the tests' settings."
    gc.freeze()
    os.setsid()
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    for stream, path in ((sys.stdout, output), (sys.stderr, errors)):
        with open(path, "ab") as file:
            os.dup2(file.fileno(), stream.fileno())
    sys.argv = ["manage.py", *arguments]
    cli.main()


class Fork:
    """A running command, with the methods of `subprocess.Popen` that hubs use.

    Its output and its errors are appended to the files that are given.
    """

    def __init__(self, arguments, *, environment, folder, output, errors):
        self.args = arguments
        self._process = fork_server.Process(
            target=_run_command, args=(arguments, environment, folder, output, errors)
        )
        self._process.start()
        self.pid = self._process.pid

    def poll(self):
        return self._process.exitcode

    def wait(self, timeout=None):
        self._process.join(timeout)
        if self.poll() is None:
            raise subprocess.TimeoutExpired(self.args, timeout)
        return self.poll()

    def send_signal(self, number):
        os.kill(self.pid, number)

    def kill(self):
        self._process.kill()
