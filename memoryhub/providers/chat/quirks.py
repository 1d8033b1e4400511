"""What a model was seen to do, so that it is found out only once."""

from dataclasses import dataclass, field

from memoryhub.providers.models import Quirk

# Its chat template opens `<think>` itself, so its text begins with thinking.
BEGINS_THINKING = "begins thinking"
# In place of a connection's key, for the models at OPENAI_BASE_URL.
INSTALLATION = 0


@dataclass
class Quirks:
    """Lasts as long as the object. A model is named by its digest."""

    _seen: set[tuple[str, str]] = field(default_factory=set)

    def of(self, model: str) -> set[str]:
        return {name for seen_in, name in self._seen if seen_in == model}

    def add(self, model: str, name: str) -> None:
        self._seen.add((model, name))

    def discard(self, model: str, name: str) -> None:
        self._seen.discard((model, name))

    def forget(self) -> None:
        self._seen.clear()


class StoredQuirks(Quirks):
    """Those of one connection's models, for every process."""

    def __init__(self, connection_pk: int) -> None:
        self._connection_pk = connection_pk
        self._rows = Quirk.objects.filter(connection_pk=connection_pk)

    def of(self, model: str) -> set[str]:
        return set(self._rows.filter(model=model).values_list("name", flat=True))

    def add(self, model: str, name: str) -> None:
        quirk = Quirk(connection_pk=self._connection_pk, model=model, name=name)
        Quirk.objects.bulk_create([quirk], ignore_conflicts=True)

    def discard(self, model: str, name: str) -> None:
        self._rows.filter(model=model, name=name).delete()

    def forget(self) -> None:
        self._rows.delete()
