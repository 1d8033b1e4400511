"""How much background work is unfinished, across all projects."""

from memoryhub.conversations.models import Message
from memoryhub.learning.learner import UNFINISHED
from memoryhub.pipeline.embedding import waiting_count
from memoryhub.privacy.models import Erasure
from memoryhub.stores.models import PendingRemoval


def backlog() -> dict[str, int]:
    return {
        "embedding": waiting_count(),
        "learning": Message.objects.filter(learning__in=UNFINISHED).count(),
        "removals": PendingRemoval.objects.count(),
        "erasures": Erasure.objects.filter(status=Erasure.Status.RUNNING).count(),
    }
