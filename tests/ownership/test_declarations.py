import re
from pathlib import Path

from django.db import models

import memoryhub
from memoryhub.ownership.registry import links_of, owned_models

TEXT_FIELDS = (models.CharField, models.TextField, models.JSONField)
# Text fields of owned records that hold no words of anyone's, so nothing rewrites them.
WORDLESS = """
    EndUser.external_id EndUser.time_zone BrowserToken.digest BrowserToken.agent_name
    Session.external_id Session.deleted_turns Session.backend Session.chosen_backend
    Session.history_holder
    Context.public_id Context.model Context.backend Context.layout Context.left_out
    Context.tokens
    Context.timings Context.warnings Context.error Context.usage Context.beside
    ModelUsage.connection ModelUsage.model ModelUsage.details
    ItemList.links
    Message.public_id Message.fingerprints Message.withheld Message.chosen_model
    Image.digest Image.data
    Passage.embedding_model
    Note.author Flag.author Flag.decided_by Fork.author
    Grade.points Grade.missed Grade.author SignalOpinion.name SignalOpinion.author
    Memory.public_id Memory.digest Memory.slot Memory.embedding_model
    Memory.stored_in Revision.changed Revision.author
    Retraction.gist_digest
    Retraction.claim_digest Retraction.sentence_digest
"""


def test_every_text_field_of_an_owned_record_is_declared_or_wordless():
    undeclared = {
        f"{model.__name__}.{field.name}"
        for model in owned_models()
        for field in model._meta.fields
        if isinstance(field, TEXT_FIELDS)
        and not field.choices
        and field.name not in model.ownership.all_text
    }
    assert undeclared == set(WORDLESS.split())


def test_each_model_comes_after_those_it_points_to():
    order = owned_models()
    for place, model in enumerate(order):
        targets = {link.related_model for link in links_of(model)}
        assert not targets & set(order[place + 1 :])


def test_only_indexes_and_tokens_are_erased_without_being_exported():
    kinds = {m.ownership.kind for m in owned_models() if not m.ownership.exported}
    # Images are exported inside their messages.
    assert kinds == {"index_entries", "tokens", "images", "attachments"}


def test_only_taking_a_lock_makes_a_locked_type():
    makes_one = re.compile(
        r"(?<![\w\"])Locked(User|Project|Session)\(|cast\(\s*\"?Locked"
    )
    source = Path(memoryhub.__file__).parent
    found = {p.name for p in source.rglob("*.py") if makes_one.search(p.read_text())}
    assert found == {"locks.py", "sessions.py"}
