"""Finds the owned records, and how they hang together, from their declarations."""

from collections.abc import Collection
from functools import cache
from typing import Any

from django.apps import apps
from django.db import models

from memoryhub.ownership.records import OwnedRecord

OwnedModel = type[OwnedRecord]


def links_of(model: type[models.Model]) -> list[Any]:
    """The model's foreign keys."""
    return [field for field in model._meta.concrete_fields if field.is_relation]


@cache
def links_to(model: type[models.Model]) -> list[Any]:
    """Every foreign key that points to the model."""
    return [
        link
        for other in apps.get_models(include_auto_created=True)
        for link in links_of(other)
        if link.related_model is model
    ]


@cache
def owned_models() -> tuple[OwnedModel, ...]:
    """Every owned model, each after the ones that it points to."""
    ordered: list[OwnedModel] = []

    def add(model: type[models.Model]) -> None:
        if not issubclass(model, OwnedRecord) or model in ordered:
            return
        for link in links_of(model):
            if link.related_model is not model:
                add(link.related_model)
        ordered.append(model)

    # Settings lists the apps from the top layer down.
    for app in reversed(list(apps.get_app_configs())):
        for model in app.get_models():
            add(model)
    return tuple(ordered)


def rows_of(model: OwnedModel, user_pks: Collection[int]) -> models.QuerySet[Any]:
    return model.objects.filter(**{f"{model.ownership.user}__in": user_pks})


def rows_of_nobody(model: OwnedModel, project_pk: int) -> models.QuerySet[Any]:
    """A project's rows that have no user, such as shared memories."""
    ownership = model.ownership
    return model.objects.filter(
        **{ownership.project: project_pk, f"{ownership.user}__isnull": True}
    )


def cascade_path(model: type[models.Model], parent: type[models.Model]) -> str | None:
    """The lookup from a model to a parent that it can't outlive, if there is one."""
    for link in links_of(model):
        is_cascade = link.remote_field.on_delete is models.CASCADE
        if not is_cascade or link.related_model is model:
            continue
        if link.related_model is parent:
            return link.name
        if further := cascade_path(link.related_model, parent):
            return f"{link.name}__{further}"
    return None


@cache
def listed_dependants(parent: type[models.Model]) -> dict[OwnedModel, str]:
    """The labelled records that go when a parent does, each with the lookup to it."""
    paths = {model: cascade_path(model, parent) for model in owned_models()}
    return {
        model: path for model, path in paths.items() if path and model.ownership.label
    }
