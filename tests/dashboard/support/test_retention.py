"""Retention limits are saved only as they were previewed."""

import pytest

P = "/p/default"
RETENTION = f"{P}/privacy/retention"


@pytest.fixture
def preview_of_30_days(admin):
    return admin.post(RETENTION, {"transcript_days": 30}).context["previewed"]


def test_the_previewed_limit_is_saved(admin, project, preview_of_30_days):
    admin.post(RETENTION, {"transcript_days": 30, "save": preview_of_30_days})
    project.refresh_from_db()
    assert project.transcript_days == 30


def test_another_limit_is_not_saved(admin, project, preview_of_30_days):
    admin.post(RETENTION, {"transcript_days": 3, "save": preview_of_30_days})
    project.refresh_from_db()
    assert project.transcript_days is None
