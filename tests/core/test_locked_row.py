import pytest
from django.db import transaction
from django.db.transaction import TransactionManagementError

from memoryhub.accounts.models import EndUser
from memoryhub.conversations.models import Session
from memoryhub.core.database import locked_row


@pytest.mark.parametrize("model", [EndUser, Session])
def test_a_locked_row_equals_the_row_as_the_orm_reads_it(api, model):
    api.post("users", user_id="ann", metadata={"plan": "gold"})
    api.chat("I keep bees")
    (plain,) = model.objects.values()
    with transaction.atomic():
        row = locked_row(model, plain["id"])
    assert {name: getattr(row, name) for name in plain} == plain


def test_a_missing_row_is_none(project):
    with transaction.atomic():
        assert locked_row(EndUser, 0) is None


def test_a_lock_outside_a_transaction_is_refused(project):
    with pytest.raises(TransactionManagementError):
        locked_row(EndUser, 0)
