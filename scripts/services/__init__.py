"""Throwaway PostgreSQL, Redis and MemoryHub servers, for tests and benchmarks."""

from scripts.services.base import ROOT, Service, free_port, is_listening, wait_for
from scripts.services.databases import (
    Postgres,
    Redis,
    database_name,
    drop_database,
    new_database,
)
from scripts.services.hubs import OUR_SETTINGS, Hub, Worker, frozen
from scripts.services.programs import (
    NODE_TESTS,
    chromium_program,
    download_missing,
    node_program,
    postgres_folder,
    redis_program,
)

__all__ = [
    "NODE_TESTS",
    "OUR_SETTINGS",
    "ROOT",
    "Hub",
    "Postgres",
    "Redis",
    "Service",
    "Worker",
    "chromium_program",
    "database_name",
    "download_missing",
    "drop_database",
    "free_port",
    "frozen",
    "is_listening",
    "new_database",
    "node_program",
    "postgres_folder",
    "redis_program",
    "wait_for",
]
