import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import connection

from memoryhub.accounts.projects import create_project
from memoryhub.core import pacing


@pytest.fixture
def rests(project, monkeypatch):
    taken = []
    monkeypatch.setattr(pacing, "let_others_write", taken.append)
    monkeypatch.setattr(pacing, "_pace", pacing._Pace())
    # So that a slow moment of the machine is no long step.
    monkeypatch.setattr(pacing, "STEP_ALONE", 1000)
    monkeypatch.setattr(pacing, "COMPANY_SECONDS", 1000)
    return taken


def write_elsewhere():
    create_project("other")
    connection.close()


def test_every_item_is_worked_on_once_and_in_order(rests):
    seen = []
    pacing.through(range(12_345), seen.extend)
    assert seen == list(range(12_345))


def test_short_work_alone_takes_no_rest(rests):
    pacing.through(range(1000), len)
    assert rests == []


@pytest.mark.sqlite
def test_it_rests_between_steps_once_another_has_written(rests):
    pacing.through([1], len)
    with ThreadPoolExecutor(1) as thread:
        thread.submit(write_elsewhere).result()
    steps = []
    pacing.through(range(1000), lambda _: steps.append(time.sleep(0.1)))
    assert len(rests) == len(steps) - 1 > 0
