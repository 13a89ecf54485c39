"""A task and its gates as JUnit XML, which CI systems show as tests."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, groupby
from pathlib import Path
from shutil import copyfileobj
from tempfile import TemporaryFile
from typing import IO, NamedTuple
from xml.sax.saxutils import escape, quoteattr

from sqlalchemy import select
from sqlmodel import col

from core import tasks
from core.annotation import results
from core.annotation.results import ResultFilter, ResultView
from core.batches import batches
from core.conversations import MISTAKE_NAMES
from core.reports.atomic_write import replacing
from core.reports.gates import Gate
from core.sets.sheets.writer import NOT_IN_XML
from core.store.database import reading
from core.store.tables.results import VerdictRow
from core.tasks import Task
from core.translations import _
from core.verdicts import ScoreState, Verdict

_COUNTS = ("failure", "error", "skipped")
#: CI systems refuse very large reports.
MOST_CHARACTERS = 2_000

#: A test's outcome (one of _COUNTS, or blank for a pass) and its XML.
Test = tuple[str, str]


class _Unit(NamedTuple):
    """One result, or the turns of one run of a conversation."""

    verdict: Verdict | None
    turns: list[ResultView]


def write_junit(task_id: int, gates: Sequence[Gate], path: Path) -> None:
    """Write JUnit XML: a suite for the gates, and one per variant with a test per unit, by the machine's verdict."""
    task, broken = (
        tasks.get(task_id),
        {result_id for gate in gates if gate.name == "baseline" for result_id in gate.broken},
    )
    # A CI system follows tests by name, so the number that tells this run from earlier ones stays out.
    series = task.plan.asked_name or task.name
    with replacing(path) as out:
        out.write(f'<?xml version="1.0" encoding="UTF-8"?>\n<testsuites name={_quoted(series)}>\n'.encode())
        if gates:
            _suite(out, f"{series}.gates", (_gate(f"{series}.gates", gate) for gate in gates))
        for index, variant in enumerate(task.plan.variants):
            suite = f"{series}.{variant.name}"
            _suite(out, suite, (_unit(task, suite, *each, broken) for each in _named(task, _units(task, index))))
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


def _units(task: Task, variant: int) -> Iterator[_Unit]:
    """Yield a variant's results, or its runs of conversations, in the set's order."""
    if not task.plan.by_conversation or task.conversations == task.cases:
        for result in results.stream(task.id, ResultFilter(variant=variant)):
            yield _Unit(result.machine, [result])
        return
    run, keys = tasks.conversation_runs(task.id), (col(VerdictRow.conversation), col(VerdictRow.repeat))
    turns = select(col(VerdictRow.result_id)).where(
        col(VerdictRow.task_id) == task.id, col(VerdictRow.variant) == variant
    )
    with reading() as session:
        runs = session.execute(select(run.conversation, run.repeat, run.machine).where(run.variant == variant))
        verdicts = {(conversation, repeat): Verdict(machine) for conversation, repeat, machine in runs if machine}
        ids = session.scalars(turns.order_by(*keys)).all()
    found = chain.from_iterable(results.get(task.id, some) for some in batches(ids, 500))
    for key, its in groupby(found, key=lambda result: (result.conversation, result.repeat)):
        yield _Unit(verdicts.get(key), sorted(its, key=lambda result: result.turn or 0))


def _named(task: Task, found: Iterable[_Unit]) -> Iterator[tuple[str, _Unit]]:
    """Name each unit by its query, since ids differ between workspaces and a CI system follows a test by name."""
    seen: Counter[str] = Counter()
    for unit in found:
        first = unit.turns[0]
        name = " ".join(first.query[:100].split())
        if first.session_id:
            name += f" ({first.session_id})" if task.plan.by_conversation else f" ({first.session_id}, {first.turn})"
        name += f" [{first.repeat}]" if task.plan.repeats > 1 else ""
        seen[name] += 1
        yield (name if seen[name] == 1 else f"{name} #{seen[name]}"), unit


def _unit(task: Task, suite: str, name: str, unit: _Unit, broken: set[int]) -> Test:
    deciding, turns = task.plan.deciding, unit.turns
    states = {score.state for turn in turns for index, score in turn.scores.items() if index in deciding}
    erred = ScoreState.ERROR in states or any(turn.fault for turn in turns)
    outcomes: dict[Verdict | None, str] = {Verdict.PASS: "", Verdict.FAIL: "failure"}
    outcome = outcomes.get(unit.verdict, "error" if erred else "skipped")
    problems = [
        _("Turn {n}: {problem}", n=turn.turn, problem=problem) if len(turns) > 1 else problem
        for turn in turns
        for problem in _problems(task, turn)
    ]
    detail = "\n".join(chain(problems, *map(_texts, turns))) if outcome else ""
    seconds = sum(turn.latency_ms or 0 for turn in turns) / 1000
    message = problems[0] if problems else _("Unscored")
    if any(turn.id in broken for turn in turns):
        message = _("Broken since the baseline. {problem}", problem=message)
    return _test(suite, name, seconds, outcome, message, detail)


def _texts(result: ResultView) -> Iterator[str]:
    texts = [(_("Query"), result.query), (_("Reference"), result.reference)]
    for turn in result.transcript or ():
        texts += [(_("Simulated user"), turn.query), (_("Agent"), turn.output)]
    texts += [] if result.transcript else [(_("Output"), result.output)]
    if (check := result.user_check) and check.mistake:
        texts.append((_("Flagged"), f"{MISTAKE_NAMES[check.mistake]} · {check.quote}"))
    return (f"{label}: {_cut(text)}" for label, text in texts if text)


def _problems(task: Task, result: ResultView) -> Iterator[str]:
    if result.error:
        yield _cut(str(result.error))
    for index, evaluator in task.plan.deciding.items():
        if (score := result.scores.get(index)) and (score.error or score.passed is False):
            yield _cut(f"{evaluator.name}: {score.error or score.reason or score.raw_score}")


def _test(suite: str, name: str, seconds: float, outcome: str, message: str, detail: str) -> Test:
    text = escape(NOT_IN_XML.sub("\ufffd", detail))
    passed = f"<system-out>{text}</system-out>" if text else ""
    inside = f"<{outcome} message={_quoted(message)}>{text}</{outcome}>" if outcome else passed
    names = f"classname={_quoted(suite)} name={_quoted(name)}"
    return outcome, f'<testcase {names} time="{seconds:.3f}">{inside}</testcase>\n'


def _quoted(text: str) -> str:
    return quoteattr(NOT_IN_XML.sub("\ufffd", text))


def _cut(text: str) -> str:
    if len(text) <= MOST_CHARACTERS:
        return text
    return text[:MOST_CHARACTERS] + _("… [cut: the whole text is in the .jsonl download]")
