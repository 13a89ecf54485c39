import pytest

from core import agents
from core.conversations import HOOK
from core.errors import AssayError
from tests.core.agents.asking import read

URL = {"url": "http://127.0.0.1:9/ask"}


def with_results(pattern, *calls):
    output = {"answer": "$.a", "tool_calls": "$.calls"}
    reply = {"a": "yes", "calls": [{"name": "cancel"} | call for call in calls]}
    return read("http", reply, output=output, tool_error=pattern).tool_calls


def test_a_call_whose_result_matches_has_failed():
    results = [{"result": "Error: shipped"}, {"result": "No Error"}, {}, {"result": "Error", "error": "its own"}]
    calls = with_results("^Error", *results)
    assert [call.error for call in calls] == ["Error: shipped", None, None, "its own"]
    assert calls[0].result == "Error: shipped"


def test_a_runaway_pattern_is_stopped_and_is_not_the_agents_fault():
    with pytest.raises(AssayError, match="took too long") as raised:
        with_results(r"^(a|aa)+$", {"result": "a" * 200 + "!"})
    assert raised.value.code == HOOK


@pytest.mark.parametrize(("pattern", "said"), [("(", "is not valid"), ("(?:a{500}){500}", "repeat counts")])
def test_an_unusable_pattern_is_refused(pattern, said):
    with pytest.raises(AssayError, match=said):
        agents.from_task_file(URL | {"tool_error": pattern})
