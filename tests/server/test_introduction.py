"""What `serve` says of the model when it starts."""

from memoryhub.accounts.models import Project
from memoryhub.agents.models import ModelConnection
from memoryhub.server.management.commands import serve


def connect(project):
    ModelConnection.objects.create(
        project=project, name="acme", model="acme-1", is_default=True
    )


def test_with_no_model_it_names_the_responder(project):
    assert serve.default_model() == serve.NO_MODEL


def test_it_names_a_model_that_was_connected_under_settings(project):
    connect(project)
    assert serve.default_model() == "acme-1"


def test_it_names_no_model_that_only_some_projects_use(project):
    connect(project)
    Project.objects.create(name="other")
    assert "Differs by project" in serve.default_model()
