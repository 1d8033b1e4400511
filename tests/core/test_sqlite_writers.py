import gc
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import OperationalError, connection, transaction


def begin_within(milliseconds):
    with connection.cursor() as cursor:
        cursor.execute(f"PRAGMA busy_timeout={milliseconds}")
    with transaction.atomic():
        return "began"


@pytest.mark.sqlite
def test_collecting_a_refused_transaction_does_not_deadlock_two_writers(project):
    refusals = []

    def be_refused():
        try:
            begin_within(0)
        except OperationalError as refusal:
            refusals.append(refusal)

    with ThreadPoolExecutor(1) as other_thread:
        with transaction.atomic():
            other_thread.submit(be_refused).result()
            waiting = other_thread.submit(begin_within, 5000)
            # Long enough for it to be inside SQLite, waiting for this transaction.
            time.sleep(0.3)
            assert refusals
            refusals.clear()
            gc.collect()
        assert waiting.result() == "began"
        other_thread.submit(lambda: connection.close())
