import pytest
from django.db import connection


@pytest.mark.postgres
@pytest.mark.usefixtures("project")
def test_the_pool_keeps_lending_one_connection_while_that_is_enough():
    pool = connection.pool
    with pool.connection(), pool.connection(), pool.connection():
        pass
    lent = set()
    for _ in range(6):
        with pool.connection() as one:
            lent.add(one)
    # A connection that is still being opened may take the first place.
    assert len(lent) <= 2
