"""Decides whether a model's name leads to an address that somebody chose.

A name that is no connection's goes to OPENAI_BASE_URL. That is right for a model which
the operator serves there, and a leak for a name that was meant for a connection.
"""

import re
from difflib import SequenceMatcher

from django.conf import settings
from django.db.models import QuerySet

from memoryhub.agents.models import AgentVersion, ModelConnection, RemovedConnection
from memoryhub.agents.presets import PRESETS
from memoryhub.agents.unrecorded import may_have_named_a_connection

BUILTIN = "builtin"
NOT_CONNECTED = "model_not_connected"
REMOVED = (
    "The model connection “{name}” has been removed or renamed. Choose another model, "
    "or connect one of that name under Settings, Models."
)
MISSPELT = (
    "No model is connected as “{name}”. Did you mean “{meant}”? If not, connect it "
    "under Settings, Models."
)
NO_ADDRESS = (
    "No model is connected as “{name}”, and the server has neither OPENAI_BASE_URL nor "
    "OPENAI_API_KEY. Check the name, or connect it under Settings, Models."
)
MISSPELLING_SIMILARITY = 0.8


def server_has_address() -> bool:
    """Whether the operator chose an address for models.

    They did if they set OPENAI_BASE_URL, or set OPENAI_API_KEY for its default value.
    """
    is_default = PRESETS["openai"].base_url == settings.OPENAI_BASE_URL
    return bool(settings.OPENAI_API_KEY) or not is_default


def versions_naming(project_pk: int, name: str) -> QuerySet[AgentVersion]:
    return AgentVersion.objects.filter(agent__project=project_pk, model=name)


def _connection_names(project_pk: int) -> list[str]:
    saved = ModelConnection.objects.filter(project=project_pk)
    return list(saved.values_list("name", flat=True))


def retire(project_pk: int, name: str) -> None:
    """Records that a connection no longer has this name."""
    RemovedConnection.objects.get_or_create(project_id=project_pk, name=name)
    versions_naming(project_pk, name).update(names_connection=True)


def settle_unrecorded(project_pk: int) -> None:
    """Fills in `names_connection` for versions from before it was recorded."""
    in_project = AgentVersion.objects.filter(agent__project=project_pk)
    naming_a_model = in_project.exclude(model__in=("", BUILTIN))
    unrecorded = naming_a_model.filter(names_connection=None)
    connected = _connection_names(project_pk)
    for name in set(unrecorded.values_list("model", flat=True)):
        versions = unrecorded.filter(model=name)
        if name in connected:
            verdict = True
        elif name == settings.MEMORYHUB_MODEL:
            verdict = False
        else:
            verdict = may_have_named_a_connection(project_pk, list(versions))
        versions.update(names_connection=verdict)


def _was_connection(project_pk: int, name: str) -> bool:
    if RemovedConnection.objects.filter(project=project_pk, name=name).exists():
        return True
    versions = versions_naming(project_pk, name)
    recorded = versions.values_list("names_connection", flat=True)
    verdicts = set(recorded.distinct())
    if None in verdicts:
        settle_unrecorded(project_pk)
        verdicts = set(recorded.distinct())
    return True in verdicts


def is_or_was_connection(project_pk: int, name: str) -> bool:
    if name in ("", BUILTIN):
        return False
    return name in _connection_names(project_pk) or _was_connection(project_pk, name)


def _looks_like(name: str, other: str) -> bool:
    # Names with different digits are different models, such as llama3.1 and llama3.2.
    if re.findall(r"\d", name) != re.findall(r"\d", other):
        return False
    matcher = SequenceMatcher(None, name.casefold().strip(), other.casefold())
    return matcher.ratio() >= MISSPELLING_SIMILARITY


def why_unusable(project_pk: int, name: str) -> str:
    """Why no request may be made under this name. Empty if one may."""
    if name in ("", BUILTIN):
        return ""
    connected = _connection_names(project_pk)
    if name in connected:
        return ""
    if _was_connection(project_pk, name):
        return REMOVED.format(name=name)
    if not server_has_address():
        return NO_ADDRESS.format(name=name)
    # A name that is in use already must not stop working when a connection is added.
    if name == settings.MEMORYHUB_MODEL or versions_naming(project_pk, name).exists():
        return ""
    for meant in [*connected, BUILTIN]:
        if _looks_like(name, meant):
            return MISSPELT.format(name=name, meant=meant)
    return ""
