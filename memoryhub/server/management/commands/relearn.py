"""The `relearn` command."""

import json
import time
from argparse import ArgumentParser
from collections import Counter
from functools import partial
from typing import Any

from django.core.management.base import CommandError

from memoryhub.accounts.actors import Actor
from memoryhub.accounts.models import EndUser
from memoryhub.accounts.users import find_user, users_for
from memoryhub.core.database import in_order
from memoryhub.core.errors import Gone
from memoryhub.core.warnings import collecting
from memoryhub.learning.labels import clause_classifier
from memoryhub.providers.embeddings.embedder import embedder
from memoryhub.relearning import runs
from memoryhub.relearning.planning import Plan
from memoryhub.relearning.rehearsal import Outdated
from memoryhub.server import commands

PROGRESS_SECONDS = 2


def _quoted(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    printable = "".join(char if char.isprintable() else " " for char in text)
    return json.dumps(printable, ensure_ascii=False)


class Command(commands.Command):
    help = (
        "Learns from stored transcripts again, with today's extractor. Corrections, "
        "deletions and mutes stand."
    )

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--user-id", metavar="U", help="default: every real user")
        commands.add_project_option(parser)
        parser.add_argument(
            "--dry-run", action="store_true", help="only list what would change"
        )

    def handle(
        self,
        *args: Any,
        user_id: str | None,
        project: str,
        dry_run: bool,
        **options: Any,
    ) -> None:
        actor = commands.command_actor(project, "relearn")
        if user_id is None:
            users = users_for(actor).filter(is_test=False, erasing=False)
        elif named := find_user(actor, user_id):
            users = users_for(actor).filter(pk=named.pk)
        else:
            raise CommandError(f"There is no user {_quoted(user_id)} in {project}.")
        self._prepare_classifier()
        self._shown_at = time.monotonic()
        self._totals = Counter(dict.fromkeys(runs.ALWAYS_COUNTED, 0))
        count = users.count()
        left_out = 0
        with collecting() as warnings:
            for number, user in enumerate(in_order(users), start=1):
                position = f"User {number:,} of {count:,}"
                if not self._relearn(actor, user, position, dry_run):
                    left_out += 1
        for warning in warnings:
            self.stderr.write(warning)
        self.stdout.write(f"In all: {runs.summary(self._totals)}.")
        if dry_run:
            self.stdout.write("This was a preview. Nothing was changed.")
        if left_out:
            raise CommandError(
                f"Users not finished: {left_out:,}. They are named above."
            )

    def _prepare_classifier(self) -> None:
        """A server does this in the background, and judges by words meanwhile."""
        embedder().load()
        clause_classifier().fit_for_model()
        if embedder().state == "failed":
            raise CommandError(
                "The embedding model is not available, and without it facts would be "
                "judged by their words alone. Try again later, or accept that with "
                "MEMORYHUB_EMBEDDING_MODEL=none."
            )

    def _relearn(
        self, actor: Actor, user: EndUser, position: str, dry_run: bool
    ) -> bool:
        progress = partial(self._show_progress, position)
        try:
            plan = runs.relearn(actor, user, dry_run=dry_run, progress=progress)
        except (Outdated, Gone) as refusal:
            self.stderr.write(f"{_quoted(user.external_id)}: {refusal.message}")
            return False
        self._totals.update(plan.counts)
        if plan.changes or plan.without_verdict:
            self._report(user, plan)
        return True

    def _show_progress(self, position: str, read: int, total: int) -> None:
        if time.monotonic() - self._shown_at >= PROGRESS_SECONDS:
            self._shown_at = time.monotonic()
            self.stderr.write(f"{position}: {read:,} of {total:,} messages read")

    def _report(self, user: EndUser, plan: Plan) -> None:
        self.stdout.write(f"{_quoted(user.external_id)}: {runs.summary(plan.counts)}")
        for change in plan.changes:
            parts = [f"  {change.kind}:", _quoted(change.fact.memory.content)]
            if change.note:
                parts.append(change.note)
            if change.other:
                parts.append(_quoted(change.other.memory.content))
            self.stdout.write(" ".join(parts))
        if plan.without_verdict:
            self.stdout.write(
                f"  Messages left as they were, for want of a model's answer: "
                f"{len(plan.without_verdict):,}"
            )
