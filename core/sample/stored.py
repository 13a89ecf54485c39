"""Finds the parts of an example that the workspace already has, by their content, since names can be changed."""

from typing import get_args

from core import agents, caller, evaluators, sets, tasks
from core.sample.example import Example
from core.sample.server import MARK
from core.settings import Language
from core.translations import Message


def task(example: Example) -> tasks.Task | None:
    """Find the oldest task that asks the example's agent, and still has the example's name or description."""
    texts = _spellings(example.name) | _spellings(example.question)
    named = [each for text in texts for each in tasks.listed(text, started=True)]
    found = [each for each in named if all(_reaches(variant.connection, example) for variant in each.plan.variants)]
    return min(found, key=lambda each: each.id, default=None)


def set_version(example: Example) -> sets.SetVersion | None:
    """Find a set's first version that holds just the example's queries and columns."""
    queries = sorted(case.query for case, _cells in example.rows())
    headers = [_spellings(each) for each in example.headers]
    for summary in sorted(sets.listed(), key=lambda each: each.id):
        for first in sets.versions(summary.id)[-1:]:
            alike = (first.cases, len(first.columns)) == (len(queries), len(headers)) and all(
                column.header in spellings for column, spellings in zip(first.columns, headers, strict=True)
            )
            held = sets.cases(summary.id, number=1, limit=len(queries)).cases if alike else ()
            if sorted(case.query for case in held) == queries:
                return first
    return None


def agent_versions(example: Example) -> list[agents.AgentVersion]:
    """Return versions 1 and 2 of the example's agent, or none."""
    for latest in agents.listed():
        first = [each for each in reversed(agents.versions(latest.agent_id)) if each.number <= 2]
        paths = [each.connection.url.rsplit("/", 2)[-2] for each in first if _reaches(each.connection, example)]
        if paths == ["v1", "v2"]:
            return first
    return []


def evaluator(spec: evaluators.Spec) -> evaluators.EvaluatorVersion | None:
    firsts = (evaluators.versions(latest.evaluator_id)[-1] for latest in evaluators.listed())
    return next((first for first in firsts if first.spec == spec), None)


def _reaches(connection: agents.Connection | None, example: Example) -> bool:
    return connection is not None and connection.headers.get(MARK) == example.key


def _spellings(text: Message) -> set[str]:
    found = set()
    for language in get_args(Language):
        with caller.speaking(language):
            found.add(str(text))
    return found
