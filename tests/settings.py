"""MemoryHub's own settings, in a throwaway home, whatever the developer's environment holds."""

import atexit
import os
import shutil
import tempfile

from memoryhub.core import environment
from scripts import services

for name in [
    name for name in os.environ if name.startswith(services.OUR_SETTINGS[:-1])
]:
    del os.environ[name]
environment.load_file, load_env_file = (lambda path: None), environment.load_file

os.environ["MEMORYHUB_HOME"] = tempfile.mkdtemp(prefix="memoryhub-tests-")
atexit.register(shutil.rmtree, os.environ["MEMORYHUB_HOME"], ignore_errors=True)
os.environ["AGENT_MEMORY_BACKENDS"] = (
    "mine=tests.plugins.DictHistory,mine-async=tests.plugins.AsyncHistory"
)
os.environ["MEMORYHUB_STORES"] = (
    "mine=tests.plugins.WordStore,mine-async=tests.plugins.AsyncWordStore"
)
if os.environ.get("TEST_POSTGRES_URL"):
    os.environ["DATABASE_URL"] = services.new_database(os.environ["TEST_POSTGRES_URL"])

from memoryhub.settings import *  # noqa: E402, F403

environment.load_file = load_env_file
PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
