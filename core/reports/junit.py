"""A task and its gates as JUnit XML, which CI systems show as tests."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO
from xml.sax.saxutils import escape, quoteattr

from core import tasks
from core.annotation import results
from core.annotation.results import ResultFilter, ResultView
from core.reports.atomic_write import replacing
from core.reports.gates import Gate
from core.tasks import Task
from core.translations import _
from core.verdicts import ScoreState, Verdict

_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ud800-\udfff\ufffe\uffff]")
_COUNTS = ("failure", "error", "skipped")
#: CI systems refuse very large reports.
MOST_CHARACTERS = 2_000

#: A test's outcome (one of _COUNTS, or blank for a pass) and its XML.
Test = tuple[str, str]


def write_junit(task_id: int, gates: Sequence[Gate], path: Path) -> None:
    """Write JUnit XML: a suite for the gates, and one per variant with a test per result, by the machine's verdict."""
    task, broken = tasks.get(task_id), {result_id for gate in gates for result_id in gate.broken}
    # A CI system follows tests by name, so the number that tells this run from earlier ones stays out.
    series = task.plan.asked_name or task.name
    with replacing(path) as out:
        out.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name={_quoted(series)}>\n'.encode())
        if gates:
            _suite(out, f"{series}.gates", (_gate(f"{series}.gates", gate) for gate in gates))
        for index, variant in enumerate(task.plan.variants):
            found = _named(task, results.stream(task_id, ResultFilter(variant=index)))
            suite = f"{series}.{variant.name}"
            _suite(out, suite, (_result(task, suite, name, result, result.id in broken) for name, result in found))
        out.write(b"</testsuites>\n")


def _suite(out: IO[bytes], name: str, tests: Iterable[Test]) -> None:
    """Write one test suite. Its counts come first, so its tests wait in a temporary file."""
    counts = dict.fromkeys(("", *_COUNTS), 0)
    with TemporaryFile() as body:
        for outcome, xml in tests:
            counts[outcome] += 1
            body.write(xml.encode())
        totals = f'failures="{counts["failure"]}" errors="{counts["error"]}" skipped="{counts["skipped"]}"'
        out.write(f'<testsuite name={_quoted(name)} tests="{sum(counts.values())}" {totals}>\n'.encode())
        body.seek(0)
        copyfileobj(body, out)
    out.write(b"</testsuite>\n")


def _gate(suite: str, gate: Gate) -> Test:
    outcome = "" if gate.passed else "failure"
    return _test(suite, f"{gate.name}: {gate.variant}", 0, outcome, gate.message, gate.message)


def _named(task: Task, found: Iterable[ResultView]) -> Iterator[tuple[str, ResultView]]:
    """Name each result by its query, since ids differ between workspaces and a CI system follows a test by name."""
    seen: Counter[str] = Counter()
    for result in found:
        name = " ".join(result.query[:100].split())
        name += f" ({result.session_id}, {result.turn})" if result.session_id else ""
        name += f" [{result.repeat}]" if task.plan.repeats > 1 else ""
        seen[name] += 1
        yield (name if seen[name] == 1 else f"{name} #{seen[name]}"), result


def _result(task: Task, suite: str, name: str, result: ResultView, broken: bool) -> Test:
    plan = task.plan
    erred = any(score.state is ScoreState.ERROR for i, score in result.scores.items() if i in plan.deciding)
    outcomes: dict[Verdict | None, str] = {Verdict.PASS: "", Verdict.FAIL: "failure"}
    outcome = outcomes.get(result.machine, "error" if erred else "skipped")
    problems = list(_problems(task, result))
    texts = ((_("Query"), result.query), (_("Reference"), result.reference), (_("Output"), result.output))
    detail = "\n".join(chain(problems, (f"{label}: {_cut(text)}" for label, text in texts if text))) if outcome else ""
    seconds = (result.latency_ms or 0) / 1000
    message = problems[0] if problems else _("Unscored")
    if broken:
        message = _("Broken since the baseline. {problem}", problem=message)
    return _test(suite, name, seconds, outcome, message, detail)


def _problems(task: Task, result: ResultView) -> Iterator[str]:
    if result.error:
        yield _cut(str(result.error))
    for index, evaluator in task.plan.deciding.items():
        if (score := result.scores.get(index)) and (score.error or score.passed is False):
            yield _cut(f"{evaluator.name}: {score.error or score.reason or score.raw_score}")


def _test(suite: str, name: str, seconds: float, outcome: str, message: str, detail: str) -> Test:
    text = escape(_NOT_IN_XML.sub("\ufffd", detail))
    passed = f"<system-out>{text}</system-out>" if text else ""
    inside = f"<{outcome} message={_quoted(message)}>{text}</{outcome}>" if outcome else passed
    names = f"classname={_quoted(suite)} name={_quoted(name)}"
    return outcome, f'<testcase {names} time="{seconds:.3f}">{inside}</testcase>\n'


def _quoted(text: str) -> str:
    return quoteattr(_NOT_IN_XML.sub("\ufffd", text))


def _cut(text: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return text
    return text[:MOST_CHARACTERS] + _("… [cut: the whole text is in the .jsonl download]")
