"""Schemathesis over the OpenAPI document. ASSAY_TEST_EXAMPLES asks for a longer run."""

import os

import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from core import agents, llm

EXAMPLES = int(os.environ.get("ASSAY_TEST_EXAMPLES", 4))
NAMES = {"set": "FAQ", "agent": "Bot", "model": "Writer", "evaluator": "Exact", "baseline": "First"}


def with_values(data, values):
    if isinstance(data, list):
        return [with_values(item, values) for item in data]
    if isinstance(data, dict):
        return {k: values[k] if k in values and isinstance(v, str) else with_values(v, values) for k, v in data.items()}
    return data


def test_no_generated_request_gets_a_500_or_an_undocumented_answer(url, client, filled):
    schema = schemathesis.openapi.from_dict(client.get("/openapi.json").json())
    operations = sorted((each.ok() for each in schema.get_all_operations()), key=lambda each: each.method == "delete")
    checks, sent, failures = [not_a_server_error, response_schema_conformance, status_code_conformance], [], []

    def send(case, on_real_things):
        # The server must never be given an address other than this test's own endpoint.
        if (isinstance(case.body, bytes) and b"url" in case.body) or "host" in repr(case.body):
            return
        case.body = with_values(case.body, {"url": filled.bot.url} | (NAMES if on_real_things else {}))
        if on_real_things:
            case.path_parameters = {name: filled.ids[name] for name in case.path_parameters or {}}
        reply = case.call(base_url=f"{url}/api/v1", timeout=120, allow_redirects=False)
        sent.append(reply.status_code)
        try:
            case.validate_response(reply, checks=checks)
        except BaseExceptionGroup as failure:
            failures.append(
                (case.operation.label, reply.status_code, str(failure.exceptions[0])[:300], repr(case.body)[:300])
            )

    for operation in operations:
        cases = st.one_of([operation.as_strategy(generation_mode=mode) for mode in GenerationMode])
        settings(max_examples=EXAMPLES, phases=[Phase.generate])(given(cases, st.sampled_from([True, False]))(send))()
        addresses = [each.connection.url for each in agents.listed()] + [each.endpoint.url for each in llm.models()]
        assert all(address.startswith("http://127.0.0.1:") for address in addresses)
    print(len(operations), "operations,", len(sent), "requests,", sum(status < 300 for status in sent), "accepted")
    assert failures == []
    assert sum(status < 300 for status in sent) > len(operations) / 2
