import pytest
from django.contrib.auth.models import User

from memoryhub.accounts.actors import staff_actors
from memoryhub.accounts.projects import create_project
from memoryhub.conversations.models import Message, Session
from memoryhub.grading.queues import waiting_counts
from memoryhub.samples import loader
from memoryhub.samples.loader import ASSIGNED, load_samples
from memoryhub.signals.models import Signal


def test_the_story_is_loaded_once_into_a_project_of_its_own(signed_in):
    client = signed_in("admin")
    [admin] = staff_actors(User.objects.get())
    create_project("Sample")

    project = load_samples(admin)

    assert project.name == "sample-2"
    assert load_samples(admin) == project
    assert Message.objects.filter(role="tool").count() == 1
    assert "Made-up data" in client.get("/p/sample-2/users").text
    assert "Made-up data" not in client.get("/p/default/users").text


def test_the_sample_shows_the_whole_desk(signed_in, api_for):
    client = signed_in("admin")
    load_samples(staff_actors(User.objects.get())[0])
    api = api_for(project="sample")

    assert len(api.get("quality?by=week")["results"]) >= 5
    first, second = api.get("quality?by=version")["results"]
    assert first["rated_bad"] * 4 < first["rated_good"]
    assert second["rated_bad"] > second["rated_good"]
    assert first["passed"] / first["graded"] > second["passed"] / second["graded"]
    assert first["cost"] and second["cost"]
    assert "worse" in client.get("/p/sample/quality?by=version").text.lower()

    assert {signal.name for signal in Signal.objects.all()} == set(Signal.Name.values)
    assert waiting_counts(staff_actors(User.objects.get())[1])["mine"] == ASSIGNED
    complaint = Signal.objects.get(name="forgot").message
    diagnosis = client.get(f"/p/sample/complaints/{complaint.public_id}")
    assert "ignored" in diagnosis.text.lower()


def test_an_interrupted_load_says_so_and_can_be_finished(signed_in, monkeypatch):
    client = signed_in("admin")
    judge = loader._judge

    def stop_in_the_fifth(actor, session, ticket):
        if Session.objects.count() == 5:
            raise KeyboardInterrupt
        judge(actor, session, ticket)

    with monkeypatch.context() as patched, pytest.raises(KeyboardInterrupt):
        patched.setattr(loader, "_judge", stop_in_the_fifth)
        load_samples(staff_actors(User.objects.get())[0])
    assert Session.objects.count() == 4
    assert "Finish loading" in client.get("/p/sample/").text

    finished = client.post("/p/sample/settings/data/samples", follow=True)

    assert finished.redirect_chain == [("/p/sample/", 302)]
    assert "Finish loading" not in finished.text
    turns = sum(len(ticket.turns) for ticket in loader._tickets())
    assert Message.objects.filter(role="user").count() == turns
    assert waiting_counts(staff_actors(User.objects.get())[1])["mine"] == ASSIGNED
