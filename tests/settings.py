"""MemoryHub's own settings, in a throwaway home, whatever the environment holds."""

import atexit
import gc
import os
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from scripts import services
from tests import databases

for name in list(os.environ):
    if name.startswith(services.OUR_SETTINGS) and not name.startswith("DJANGO_"):
        del os.environ[name]

# The tests start many processes, which shouldn't each compile the same modules.
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
sys.dont_write_bytecode = False
# Those processes share the cores already, so thread pools would only spin.
os.environ["OMP_NUM_THREADS"] = "1"
os.environ["OPENBLAS_NUM_THREADS"] = "1"
os.environ["TOKENIZERS_PARALLELISM"] = "false"
# MemoryHub sets these before it imports the libraries, but tests import them sooner.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"
os.environ["HF_HUB_DISABLE_TELEMETRY"] = "1"
# By default, looking for garbage takes a tenth of the time.
gc.set_threshold(50_000)

home = Path(tempfile.mkdtemp(prefix="memoryhub-tests-"))
atexit.register(shutil.rmtree, home, ignore_errors=True)
os.environ["MEMORYHUB_HOME"] = str(home)
os.environ["AGENT_MEMORY_BACKENDS"] = (
    "mine=tests.plugins.DictHistory,mine-async=tests.plugins.AsyncHistory"
)
os.environ["MEMORYHUB_STORES"] = (
    "mine=tests.plugins.WordStore,mine-async=tests.plugins.AsyncWordStore"
)

server_url = os.environ.get("TEST_POSTGRES_URL")
if server_url:
    os.environ["DATABASE_URL"] = databases.copy_postgres_template(server_url)
    atexit.register(services.drop_database, server_url, os.environ["DATABASE_URL"])
else:
    databases.copy_sqlite_template(home)

# A developer's .env file doesn't apply.
with mock.patch("memoryhub.core.environment.load_file"):
    from memoryhub.settings import *  # noqa: F403

# The rest only saves time. Real servers in tests run without it.
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
# Otherwise each new test client would list every static file.
WHITENOISE_AUTOREFRESH = True
if not server_url:
    sqlite_options = DATABASES["default"]["OPTIONS"]  # noqa: F405
    sqlite_options["init_command"] += "; PRAGMA synchronous=OFF"
