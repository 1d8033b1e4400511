import pytest
from django.db import connection


@pytest.mark.postgres
@pytest.mark.usefixtures("project")
def test_the_pool_lends_the_connection_that_came_back_last():
    pool = connection.pool
    first, second = pool.getconn(), pool.getconn()
    pool.putconn(first)
    pool.putconn(second)
    with pool.connection() as lent:
        assert lent is second
