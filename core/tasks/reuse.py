"""Gives a variant the outputs of an earlier task, where that was asked the very same."""

import asyncio
from collections import defaultdict
from collections.abc import AsyncGenerator, Callable, Iterable, Mapping, Sequence
from functools import cached_property
from hashlib import blake2b
from typing import Any, NamedTuple

from sqlmodel import Session, col, select

from core import attachments, conversations
from core.agents import Override
from core.batches import batches
from core.conversations import NO_OUTPUT, Case, Turn, replay, scenario_turn
from core.errors import AssayError, NotFound, offering, within
from core.evaluators import ANY_FIELD
from core.store.database import reading
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import UNFINISHED, TaskCaseRow, TaskRow
from core.tasks import stored
from core.tasks.draft import VariantDraft
from core.tasks.plan import Plan, PlanWarning
from core.tasks.selection import Selected, selected_by
from core.tasks.variants import TaskVariant
from core.text import json_text
from core.translations import msg


class _Asked(NamedTuple):
    """A conversation. Its turns are hashes of all that the agent was given."""

    turns: tuple[bytes, ...]
    #: The set and case id of its first turn, and a hash of its references.
    first: tuple[int, int]
    references: int


class _Match(NamedTuple):
    conversation: int
    #: How many of its turns were asked alike.
    turns: int


def plan_reuse(draft: VariantDraft) -> TaskVariant:
    with within(draft.name):
        others = (draft.agent_version_id, draft.inline, draft.column, draft.columns, draft.inputs, draft.tool_error)
        if any(others) or draft.override != Override():
            raise AssayError("invalid_variant", msg("An earlier task's outputs take no agent, column or override."))
        task = stored.get(draft.task_id or 0)
        if task.status != "completed":
            unfinished = msg("“{name}” has not finished, so its outputs can't be reused.", name=task.name)
            raise AssayError("invalid_variant", unfinished)
        names = [each.name for each in task.plan.variants]
        if (name := draft.task_variant or names[0]) not in names:
            unknown = msg("“{task}” has no variant “{name}”.", task=task.name, name=name)
            raise AssayError("invalid_variant", offering(unknown, name, names))
    source = task.plan.variants[names.index(name)]
    parts = [*source.recorded_parts]
    if connection := source.connection:
        # A scenario's speed and tokens are in its turns, which stay with its own task.
        parts = [*connection.reports, *[ANY_FIELD] * connection.service.is_function]
        parts += [] if task.plan.user else ["latency_ms", "tokens"]
    return TaskVariant(
        name=draft.name,
        task_id=task.id,
        task_name=task.name,
        source=names.index(name),
        source_name=name,
        parts=tuple(parts),
        inputs=source.inputs,
    )


def missing_outputs(plan: Plan, selected: Sequence[Selected]) -> list[PlanWarning]:
    """Warn of the results that an earlier task has no output for, and refuse one that has none at all."""
    warnings = []
    for variant in plan.reused.values():
        source, named = stored.get(variant.task_id).plan, {"name": variant.name, "task": variant.task_name}
        if (source.user is None) != (plan.user is None):
            unlike = msg("“{name}”: a simulated user plays in only one of this task and “{task}”.", **named)
            raise AssayError("invalid_variant", unlike)
        found = sum(each.turns for each in _matches(plan, selected, variant).values())
        if not found:
            none = msg("“{name}”: “{task}” was asked none of these cases, with these inputs.", **named)
            raise AssayError("invalid_variant", none)
        if missing := len(selected) * plan.repeats - found * min(plan.repeats, source.repeats):
            message = msg(
                "Results of “{name}” that stay unscored, since “{task}” didn't run that case or repeat: {count:,}.",
                count=missing,
                **named,
            )
            warnings.append(PlanWarning(code=NO_OUTPUT, message=message))
    return warnings


def check_unused(session: Session, task: TaskRow) -> None:
    rows = session.exec(select(TaskRow.name, TaskRow.draft).where(col(TaskRow.status).in_(UNFINISHED)))
    if names := sorted(name for name, draft in rows if reuses(draft, task.id)):
        used = msg(
            "“{name}” is used by an unfinished task: {tasks}. Let that finish, or cancel it, first.",
            name=task.name,
            tasks=", ".join(names),
        )
        raise AssayError("in_use", used)


def check_present(session: Session, variants: Iterable[object]) -> None:
    for each in variants:
        if isinstance(each, TaskVariant) and session.get(TaskRow, each.task_id) is None:
            gone = msg("The {noun} “{name}” has been deleted.", noun=stored.TASKS.noun, name=each.task_name)
            raise NotFound("not_found", gone)


def reuses(draft: Mapping[str, Any], task_id: int) -> bool:
    """Say whether a stored draft takes outputs from this task."""
    return any(each.get("task_id") == task_id for each in draft.get("variants", ()))


class EarlierOutputs:
    def __init__(self, plan: Plan, variant: TaskVariant) -> None:
        self._plan, self._variant, self._reading = plan, variant, asyncio.Lock()

    async def turns(self, cases: Sequence[Case], repeat: int) -> AsyncGenerator[Turn, None]:
        """Yield a conversation as it went then. An error stays the error that it was."""
        async with self._reading:
            earlier = await asyncio.to_thread(self._read, cases[0].conversation, repeat)
        lacking = msg("“{task}” didn't run this case, or this repeat of it.", task=self._variant.task_name)
        outcomes = [*(turn.outcome for turn in earlier), *[AssayError(NO_OUTPUT, lacking)] * len(cases)]
        if self._plan.user:
            transcript, ended = (earlier[0].transcript, earlier[0].ended) if earlier else ((), None)
            yield scenario_turn(cases[0], outcomes[0], transcript, ended)
            return
        for turn in replay(zip(cases, outcomes, strict=False)):
            yield turn

    @cached_property
    def _source(self) -> tuple[Plan, dict[int, _Match]]:
        return stored.get(self._variant.task_id).plan, _matches(self._plan, selected_by(self._plan), self._variant)

    def _read(self, conversation: int, repeat: int) -> list[Turn]:
        source, matches = self._source
        if not (match := matches.get(conversation)):
            return []
        with reading() as session:
            found = conversations.load(session, self._variant.task_id, [match.conversation], source.cells)
        results = (result for each in found.values() for result in each.results)
        return [turn for row, turn in results if (row.variant, row.repeat) == (self._variant.source, repeat)][
            : match.turns
        ]


def _matches(plan: Plan, selected: Sequence[Selected], variant: TaskVariant) -> dict[int, _Match]:
    """Match conversations, each at most once. Of equal ones, that of the same case goes first, then of like references.

    One that has changed since has its first turns still, as far as they are the same.
    """
    source = stored.get(variant.task_id).plan
    headers = sorted({*variant.inputs.values(), *(source.user.columns.values() if source.user else ())})
    its = select(TaskCaseRow.case_row_id, TaskCaseRow.conversation).where(TaskCaseRow.task_id == variant.task_id)
    with reading() as session:
        theirs = _asked(session, source, session.exec(its).all(), headers)
        ours = _asked(session, plan, [each[:2] for each in selected], headers)
    keys: list[Callable[[_Asked], object]] = [
        lambda each: (each.turns, each.first),
        lambda each: (each.turns, each.references),
        lambda each: each.turns,
        lambda each: (each.turns[0], each.first),
    ]
    found = {}
    for key in keys:
        waiting = defaultdict(list)
        for number in sorted(theirs, reverse=True):
            waiting[key(theirs[number])].append(number)
        for number, asked in sorted(ours.items()):
            if same := waiting.get(key(asked)):
                earlier = theirs.pop(other := same.pop()).turns
                unlike = (at for at, pair in enumerate(zip(earlier, asked.turns, strict=False)) if pair[0] != pair[1])
                found[number] = _Match(other, next(unlike, min(len(earlier), len(ours.pop(number).turns))))
    return found


def _asked(session: Session, plan: Plan, cases: Sequence[tuple[int, int]], headers: Sequence[str]) -> dict[int, _Asked]:
    turns = defaultdict(list)
    wanted = (
        CaseRow.id,
        CaseRow.turn,
        CaseRow.set_id,
        CaseRow.case_id,
        CaseRow.query,
        CaseRow.reference,
        CaseRow.cells,
    )
    for some in map(dict, batches(cases)):
        for row in session.execute(select(*wanted).where(col(CaseRow.id).in_(some))):  # type: ignore[call-overload]
            cells = {"query": row.query, "reference": row.reference, **plan.cells(row.set_id, row.cells)}
            given = [row.query, [*attachments.contents(attachments.in_cells(row.cells))], *map(cells.get, headers)]
            digest = blake2b(json_text(given).encode(errors="replace"), digest_size=16).digest()
            turns[some[row.id]].append((row.turn or 0, digest, (row.set_id, row.case_id), hash(row.reference)))
    found = {}
    for number, its in turns.items():
        _order, digests, ids, references = zip(*sorted(its), strict=True)
        found[number] = _Asked(digests, ids[0], hash(references))
    return found
