"""Which runs are one agent's. A variant's name plays no part, so renaming it changes nothing."""

from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache, partial
from hashlib import sha256
from typing import NamedTuple

from pydantic import TypeAdapter
from sqlmodel import col, select

from core import agents
from core.errors import AssayError, NotFound
from core.store.database import reading
from core.store.tables.tasks import TaskRow
from core.tasks import TASKS, CaseFilter, PlannedSet, PlannedVariant, Task
from core.tasks.keys import Keyring
from core.tasks.variants import AgentVariant, AnyVariant
from core.text import json_text
from core.translations import msg

_PARTS = TypeAdapter(tuple[list[AnyVariant], list[PlannedSet], CaseFilter | None])


class Run(NamedTuple):
    task_id: int
    variant: int
    started_at: datetime
    label: str


@dataclass
class Line:
    """An agent's runs on the same sets and filter, oldest first. Rates on other cases can't be set beside them."""

    key: str
    name: str = ""
    runs: list[Run] = field(default_factory=list)


@dataclass
class TestedAgent:
    #: A stored agent's id, or a hash of what tells a task file's agent from others.
    key: str
    name: str = ""
    by_key: dict[str, Line] = field(default_factory=dict)
    #: Its variants with an override, and its second and later ones in a task.
    experiments: int = 0

    @property
    def lines(self) -> list[Line]:
        """List its lines, the longest first."""
        return sorted(self.by_key.values(), key=lambda line: (len(line.runs), line.runs[-1].started_at), reverse=True)

    @property
    def last_run_at(self) -> datetime:
        return max(line.runs[-1].started_at for line in self.by_key.values())


def tested_agents(search: str = "") -> list[TestedAgent]:
    """List the agents that have a completed run that is no experiment, the last to have run first."""
    plan, found = col(TaskRow.plan), dict[str, TestedAgent]()
    rows = select(TaskRow.id, TaskRow.started_at, col(TaskRow.draft)["label"].as_string(), TaskRow.sealed_keys)
    wide = rows.add_columns(plan["variants"], plan["sets"], plan["filter"])
    wide = wide.where(col(TaskRow.status) == "completed", col(TaskRow.cases_left) == 0)
    with reading() as session:
        completed = session.execute(wide.order_by(col(TaskRow.started_at), col(TaskRow.id))).all()
    for task_id, started_at, label, sealed, *parts in completed:
        variants, sets, kept = _PARTS.validate_python(parts)
        keyring, taken = cache(partial(_keyring, sealed)), set()
        its = [(index, each) for index, each in enumerate(variants) if isinstance(each, AgentVariant)]
        # Of one agent's versions in a task, the newest is the agent as it is.
        for index, variant in sorted(its, key=lambda pair: -(pair[1].number or 0)):
            agent = found.setdefault(key := _key(variant, keyring), TestedAgent(key))
            if _is_experiment(variant) or key in taken:
                agent.experiments += 1
                continue
            taken.add(key)
            cases = _hashed(
                sorted(each.set_id for each in sets), kept and [kept.column, sorted(map(repr, kept.values))]
            )
            line = agent.by_key.setdefault(cases, Line(cases))
            line.runs.append(Run(task_id, index, started_at, label or ""))
            agent.name, line.name = variant.agent_name or variant.name, _name(sets, kept)
    for stored in agents.listed():
        if tested := found.get(str(stored.agent_id)):
            tested.name = stored.name
    wanted = (each for each in found.values() if each.by_key and search.strip().casefold() in each.name.casefold())
    return sorted(wanted, key=lambda each: each.last_run_at, reverse=True)


def tested_agent(key: str) -> TestedAgent:
    if found := next((each for each in tested_agents() if each.key == key), None):
        return found
    raise NotFound("not_found", msg("This agent has no completed run. Its tasks may have been deleted."))


def agent_key(task: Task) -> str | None:
    """Return the key of the first agent whose page has this task on a line."""
    with reading() as session:
        keyring = partial(_keyring, TASKS.get(session, task.id).sealed_keys)
    its = (each for each in task.plan.variants if isinstance(each, AgentVariant) and not _is_experiment(each))
    return next((_key(each, keyring) for each in its if task.status == "completed" and not task.stopped_early), None)


def _is_experiment(variant: PlannedVariant) -> bool:
    return variant.override != agents.Override()


def _key(variant: AgentVariant, keyring: Callable[[], Keyring]) -> str:
    if variant.agent_id:
        return str(variant.agent_id)
    connection = variant.connection
    if connection.model or connection.python:
        return _hashed(connection.preset, connection.whereabouts, connection.model)
    # On such services a parameter or the key is all that tells two agents apart.
    keys = keyring().keys(variant.slot or "", connection.url)
    return _hashed(connection.preset, connection.url, sorted(connection.parameters.items()), sorted(keys.items()))


def _keyring(sealed: str | None) -> Keyring:
    try:
        return Keyring.unsealed(sealed)
    except AssayError:
        return Keyring()


def _hashed(*parts: object) -> str:
    return sha256(json_text(parts).encode(errors="replace")).hexdigest()[:12]


def _name(sets: list[PlannedSet], kept: CaseFilter | None) -> str:
    names = ", ".join(each.name for each in sets)
    return f"{names} · {kept.column}: {', '.join(value or '∅' for value in kept.values)}" if kept else names
