"""Schemathesis over the OpenAPI document. ASSAY_TEST_EXAMPLES asks for a longer run."""

import json
import os
import socket
from urllib.parse import urlsplit

import pytest
import schemathesis
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from schemathesis import GenerationMode
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance, status_code_conformance

from core import agents, evaluators, knowledge, llm

EXAMPLES = int(os.environ.get("ASSAY_TEST_EXAMPLES", 4))
NAMES = {"set": "FAQ", "agent": "Bot", "model": "Writer", "evaluator": "Exact", "baseline": "First"}
NAMES |= {"embedding_model": "Writer", "op": "equals"}


def with_values(data, values):
    if isinstance(data, list):
        return [with_values(item, values) for item in data]
    if isinstance(data, dict):
        return {k: values[k] if k in values and isinstance(v, str) else with_values(v, values) for k, v in data.items()}
    return data


@pytest.fixture
def strays(url, judged, monkeypatch):
    """Refuses this process any name or address but those of the test's own servers, and lists what it refused."""
    own, refused = {("127.0.0.1", urlsplit(each).port) for each in (url, *judged.addresses)}, []

    def guarded(real, address_of):
        def call(*arguments, **more):
            if (address := address_of(*arguments)) not in own:
                refused.append(address)
                raise ConnectionRefusedError
            return real(*arguments, **more)

        return call

    for name in ("connect", "connect_ex"):
        monkeypatch.setattr(socket.socket, name, guarded(getattr(socket.socket, name), lambda _, address: address))
    monkeypatch.setattr(socket, "getaddrinfo", guarded(socket.getaddrinfo, lambda host, port, *_: (host, port)))
    return refused


def stored_addresses():
    yield from (each.connection.url for each in agents.listed())
    yield from (hook.url for each in agents.listed() for hook in each.connection.hooks.values())
    yield from (each.endpoint.url for each in llm.models())
    yield from (each.spec.url for each in evaluators.listed() if each.spec.kind == "service")
    yield from (each.url for each in knowledge.listed() if each.url)


def test_no_generated_request_gets_a_500_or_an_undocumented_answer(url, client, filled, strays):
    document = client.get("/openapi.json")
    schema = schemathesis.openapi.from_dict(document.json())
    # Schemathesis may crash as it spoils a form that has a file, so for bad requests a file is text.
    without_files = schemathesis.openapi.from_dict(json.loads(document.text.replace('"format":"binary",', "")))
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
        bad = without_files[operation.path][operation.method].as_strategy(generation_mode=GenerationMode.NEGATIVE)
        cases = operation.as_strategy(generation_mode=GenerationMode.POSITIVE) | bad
        settings(max_examples=EXAMPLES, phases=[Phase.generate])(given(cases, st.sampled_from([True, False]))(send))()
        assert {*stored_addresses()} <= {*filled.addresses}
        assert strays == []
    print(len(operations), "operations,", len(sent), "requests,", sum(status < 300 for status in sent), "accepted")
    assert failures == []
    assert sum(status < 300 for status in sent) > len(operations) / 2
