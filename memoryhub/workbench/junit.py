"""Scenario runs as JUnit XML, which CI systems read."""

import re
from collections.abc import Sequence
from xml.etree import ElementTree

from memoryhub.workbench.models import ScenarioRun

NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def junit_xml(runs: Sequence[ScenarioRun]) -> str:
    failed = [run for run in runs if not run.passed]
    totals = {"tests": str(len(runs)), "failures": str(len(failed)), "errors": "0"}
    root = ElementTree.Element("testsuites", totals)
    suite = ElementTree.SubElement(
        root, "testsuite", totals, name="MemoryHub scenarios"
    )
    for run in runs:
        version = f"{run.scenario.agent.name}.v{run.agent_version.number}"
        case = ElementTree.SubElement(
            suite,
            "testcase",
            name=run.scenario.name,
            classname=version,
            time=f"{run.seconds:.3f}",
        )
        if not run.passed:
            failure = ElementTree.SubElement(case, "failure", message=run.failures[0])
            failure.text = "\n".join(run.failures)
    document = ElementTree.tostring(root, "unicode", xml_declaration=True)
    return NOT_IN_XML.sub("\ufffd", document)
