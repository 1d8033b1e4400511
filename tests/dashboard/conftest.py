import pytest


@pytest.fixture
def admin(signed_in):
    return signed_in("admin")


@pytest.fixture
def support(signed_in):
    return signed_in("support")
