"""Which failures of the database count as an outage."""

import psycopg
from django.db import OperationalError

from memoryhub.core import health, outages


def test_a_deadlock_asks_for_a_retry_and_reports_no_outage():
    error = OperationalError()
    error.__cause__ = psycopg.errors.DeadlockDetected()
    refusal = outages.refusal_for(error)
    assert outages.BUSY.cause in str(refusal)
    assert not health.is_failing(outages.DATABASE)
