from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from django.core.management.base import CommandError

from memoryhub.agents.versions import current_version, find_agent, latest_version
from memoryhub.server import commands
from memoryhub.workbench.junit import junit_xml
from memoryhub.workbench.scenarios import run_scenario, scenarios_for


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
            help="run each agent's newest version, published or not",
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
        runs = []
        for scenario in (
            scenarios.filter(agent=find_agent(actor.project, agent))
            if agent
            else scenarios
        ):
            version = (
                latest_version(scenario.agent)
                if draft
                else current_version(scenario.agent)
            )
            runs.append(run := run_scenario(actor, scenario, version))
            verdict = "PASS" if run.passed else "FAIL"
            heading = (
                f"{verdict}  {scenario.name} ({scenario.agent.name} v{version.number})"
            )
            self.stdout.write("\n      ".join([heading, *run.failures]))
        if junit:
            junit.parent.mkdir(parents=True, exist_ok=True)
            junit.write_text(junit_xml(runs), encoding="utf-8")
        if not runs:
            raise CommandError(
                "There are no scenarios to run. Save one from the playground."
            )
        if failed := sum(not run.passed for run in runs):
            raise CommandError(f"{failed} of {len(runs)} scenarios failed.")
        self.stdout.write(f"{len(runs)} of {len(runs)} passed.")
