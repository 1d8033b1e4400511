"""Requests that are generated from the API's schema, both valid and invalid."""

import pytest
from hypothesis import HealthCheck, Phase, given, settings


def send_examples(strategy, key, checks):
    @settings(
        max_examples=12,
        suppress_health_check=list(HealthCheck),
        phases=[Phase.generate],
    )
    @given(strategy)
    def send(case):
        case.headers = {"Authorization": f"Bearer {key}"}
        case.call_and_validate(checks=checks)

    send()


@pytest.mark.fuzz
def test_generated_requests_meet_no_500_and_no_breach_of_the_schema(hub, remote):
    # Imported here, so that runs without this test don't wait for it.
    import schemathesis
    from schemathesis.specs.openapi import checks as conformance

    remote.chat("My name is Alice", "0", session_id="0")
    schema = schemathesis.openapi.from_url(f"{hub.url}/api/schema?format=json")
    checks = [
        schemathesis.checks.not_a_server_error,
        conformance.response_schema_conformance,
        conformance.content_type_conformance,
    ]
    for operation in schema.get_all_operations():
        # The server would look up, and then call, whatever host was made up. Generated
        # addresses are tried in tests/webhooks/test_addresses.py, with no network.
        if operation.ok().label == "POST /api/v1/webhooks":
            continue
        for mode in schemathesis.GenerationMode:
            strategy = operation.ok().as_strategy(generation_mode=mode)
            send_examples(strategy, remote.key, checks)
