"""The `run_scenarios` command, for continuous integration."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from memoryhub.agents.versions import find_agent
from memoryhub.server import commands
from memoryhub.workbench.junit import junit_xml
from memoryhub.workbench.scenarios import run_all, scenarios_for


class Command(commands.Command):
    help = "Runs saved scenarios. Exits with 1 if any fails, or if there are none."

    def add_arguments(self, parser: ArgumentParser) -> None:
        commands.add_project_option(parser)
        parser.add_argument(
            "--agent", metavar="NAME", help="only this agent's scenarios"
        )
        parser.add_argument(
            "--draft",
            action="store_true",
            help="run each agent's newest draft, or its published version if it has "
            "none",
        )
        parser.add_argument(
            "--junit",
            type=Path,
            metavar="FILE",
            help="also write the results as JUnit XML",
        )

    def handle(
        self,
        *args: Any,
        project: str,
        agent: str | None,
        draft: bool,
        junit: Path | None,
        **_: Any,
    ) -> None:
        actor = commands.command_actor(project, "run_scenarios")
        scenarios = scenarios_for(actor).order_by("pk")
        if agent:
            scenarios = scenarios.filter(agent=find_agent(actor.project, agent))
        runs = []
        for run in run_all(actor, scenarios, on_drafts=draft):
            runs.append(run)
            verdict = "PASS" if run.passed else "FAIL"
            version = f"{run.scenario.agent.name} v{run.agent_version.number}"
            heading = f"{verdict}  {run.scenario.name} ({version})"
            self.stdout.write("\n      ".join([heading, *run.failures]))
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_text(junit_xml(runs), encoding="utf-8")
        if not runs:
            raise CommandError(
                "There are no scenarios to run. Save one from the playground."
            )
        failed = sum(not run.passed for run in runs)
        if failed:
            raise CommandError(f"{failed} of {len(runs)} scenarios failed.")
        self.stdout.write(f"{len(runs)} of {len(runs)} passed.")
