from django.contrib.auth.models import User

from memoryhub.accounts.actors import staff_actors
from memoryhub.accounts.projects import create_project
from memoryhub.conversations.models import Message
from memoryhub.samples import story
from memoryhub.samples.loader import load_samples


def test_the_story_is_loaded_once_into_a_project_of_its_own(signed_in):
    signed_in("admin")
    [admin] = staff_actors(User.objects.get())
    create_project("Sample")

    project = load_samples(admin)

    assert project.name == "sample-2"
    assert load_samples(admin) == project
    assert project.sessions.count() == len(story.TICKETS)
    assert Message.objects.filter(role="tool").count() == 1
