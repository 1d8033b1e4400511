from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from memoryhub.accounts.projects import create_project
from memoryhub.core import sprinting
from memoryhub.core.sprinting import Sprint


@pytest.fixture
def rests(project, monkeypatch):
    taken = []
    monkeypatch.setattr(sprinting, "let_others_write", taken.append)
    # So that a slow moment of the machine is no long step.
    monkeypatch.setattr(sprinting, "STEP_ALONE", 1000)
    monkeypatch.setattr(sprinting, "COMPANY_SECONDS", 1000)
    return taken


def write_elsewhere():
    create_project("other")
    connection.close()


def test_every_item_is_worked_on_once_and_in_order(rests):
    seen = []
    Sprint().through(range(12_345), seen.extend)
    assert seen == list(range(12_345))


def test_short_work_alone_takes_no_rest(rests):
    Sprint().through(range(1000), len)
    assert rests == []


@pytest.mark.sqlite
def test_it_rests_after_each_step_once_another_has_written(rests):
    sprint = Sprint()
    with ThreadPoolExecutor(1) as thread:
        thread.submit(write_elsewhere).result()
    steps = []
    sprint.through(range(1000), steps.append)
    assert len(rests) == len(steps) > 1
