"""The kinds of variant: where a task's outputs come from. Each kind is planned, stored and asked here."""

import asyncio
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Annotated, Any, Protocol, Self

from pydantic import BeforeValidator, SerializeAsAny

from core import agents, evaluators, llm
from core.agents import AgentClient, Connection, Override
from core.answers import Answer, Question
from core.conversations import BLANK, HOOK, Case, Target
from core.errors import AssayError, NotFound, suggesting, within
from core.evaluators import recorded, rough_tokens
from core.store.catalogue import Use
from core.tasks.columns import guess_column, named_column
from core.tasks.draft import Frozen, VariantDraft
from core.text import as_json
from core.translations import Message, msg

#: Gives the keys of an agent that a task file defined, from its slot and URL.
InlineKeys = Callable[[str, str], dict[str, str]]
#: The guess at an answer's length, unless its reference is longer.
USUAL_ANSWER = "word " * 120


class OpenTarget(Target, Protocol):
    """A target that is entered before its first question."""

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_exception: object) -> None:
        return None


class PlannedVariant(Frozen):
    name: str
    #: What it calls, with the override applied, and which column of the set it reads. Either may be None.
    connection: Connection | None = None
    column: str | None = None
    override: Override = Override()
    #: The agent's input field to a column's header.
    inputs: dict[str, str] = {}

    @property
    def holds_session(self) -> bool:
        """Return whether the other side keeps the conversation, so that an interrupted one must start again."""
        return False

    @property
    def answer_columns(self) -> dict[str, str]:
        """Return the header of each part of an answer that it reads from the set."""
        return {}

    @property
    def recorded_parts(self) -> Collection[str]:
        """Name the parts of an answer that it has without a call."""
        return self.answer_columns.keys()

    def target(self, keys: InlineKeys, stop: asyncio.Event, shards: int) -> OpenTarget:
        """Build the target that gives its outputs. This may read the database, so call it off the loop."""
        raise NotImplementedError

    def identity(self, keys: InlineKeys) -> object:
        """Return a value that is equal for two variants that would give the same outputs."""
        raise NotImplementedError

    def likely_answer(self, case: Case) -> Answer:
        """Guess the answer for a case, for the estimate."""
        raise NotImplementedError

    def uses(self) -> Iterator[Use]:
        """Yield the stored things that it can't be asked without."""
        yield from ()

    def summary(self) -> list[tuple[Message, str | None]]:
        """List the settings that tell it from the task's other variants."""
        raise NotImplementedError

    def settings(self) -> list[tuple[Message, str, bool]]:
        """List all that a report says of it: a title, a value, and whether the value has lines of its own."""
        raise NotImplementedError


class ColumnVariant(PlannedVariant):
    column: str
    columns: dict[recorded.AnswerPart, str] = {}
    tool_error: str | None = None

    @property
    def answer_columns(self) -> dict[str, str]:
        return {"output": self.column} | dict(self.columns.items())

    def answer(self, row: Mapping[str, str | None]) -> Answer:
        """Read a case's recorded answer. A turn with only tool calls is an answer too."""
        output, parts = row[self.column], recorded.read_parts(row, self.columns)
        if output is None and not parts.get("tool_calls"):
            raise AssayError(BLANK, msg("The column “{name}” is blank for this case.", name=self.column))
        try:
            return agents.with_tool_errors(Answer(output=output or "", **parts), self.tool_error)
        except AssayError as error:
            # A slow pattern is not the agent's fault.
            raise AssayError(HOOK, error.message) from None

    def target(self, keys: InlineKeys, stop: asyncio.Event, shards: int) -> OpenTarget:
        return _ColumnTarget(self)

    def identity(self, keys: InlineKeys) -> object:
        return self.answer_columns, self.tool_error

    def likely_answer(self, case: Case) -> Answer:
        return Answer(output=case.columns[self.column] or "", **recorded.read_parts(case.columns, self.columns))

    def summary(self) -> list[tuple[Message, str | None]]:
        return [(msg("Column"), self.column), *self._rest]

    def settings(self) -> list[tuple[Message, str, bool]]:
        return [(title, text, False) for title, text in [(msg("Outputs from the column"), self.column), *self._rest]]

    @property
    def _rest(self) -> list[tuple[Message, str]]:
        parts = [(recorded.PART_NAMES[part], header) for part, header in self.columns.items()]
        return [*parts, (msg("A failed tool call's result"), self.tool_error or "")]


@dataclass
class _ColumnTarget(OpenTarget):
    variant: ColumnVariant

    async def ask(self, question: Question) -> Answer:
        if not self.variant.columns:
            return self.variant.answer(question.row)
        # A large cell takes a while to parse, and this loop times the agents.
        return await asyncio.to_thread(self.variant.answer, question.row)


class TaskVariant(PlannedVariant):
    """An earlier task's outputs. It has no target: `reuse.py` reads whole conversations."""

    task_id: int
    task_name: str
    #: The index and the name of that task's variant.
    source: int
    source_name: str
    #: What its answers may have.
    parts: tuple[str, ...] = ()

    @property
    def recorded_parts(self) -> Collection[str]:
        return self.parts

    def identity(self, keys: InlineKeys) -> object:
        return self.task_id, self.source

    def likely_answer(self, case: Case) -> Answer:
        return _usual_answer(case)

    def summary(self) -> list[tuple[Message, str | None]]:
        return [(msg("Earlier task"), self.task_name), (msg("Variant"), self.source_name)]

    def settings(self) -> list[tuple[Message, str, bool]]:
        return [(title, text or "", False) for title, text in self.summary()]


def _usual_answer(case: Case) -> Answer:
    return Answer(output=max(USUAL_ANSWER, case.reference or "", key=rough_tokens))


class AgentVariant(PlannedVariant):
    connection: Connection
    #: For a stored agent.
    agent_id: int | None = None
    agent_name: str | None = None
    number: int | None = None
    #: For an inline agent.
    slot: str | None = None

    @property
    def holds_session(self) -> bool:
        return self.connection.holds_session or bool(self.connection.setup or self.connection.teardown)

    def access(self, keys: InlineKeys) -> llm.Access:
        if self.slot is None:
            return agents.access(self.agent_id, self.connection)
        return llm.Access(keys(self.slot, self.connection.url), self.connection.requests_per_minute)

    def target(self, keys: InlineKeys, stop: asyncio.Event, shards: int) -> OpenTarget:
        return _AgentTarget(self, shard_access(lambda: self.access(keys), shards), stop)

    def identity(self, keys: InlineKeys) -> object:
        # On some services the key is all that tells two agents apart.
        sent = self.connection.model_dump(exclude={"profile", "price_in", "price_out", "requests_per_minute"})
        return sent, self.inputs, dict(self.access(keys).keys)

    def likely_answer(self, case: Case) -> Answer:
        return _usual_answer(case)

    def uses(self) -> Iterator[Use]:
        if self.agent_id:
            yield agents.AGENTS, self.agent_id, self.number or 0, self.agent_name or ""
        if (model_id := self.connection.model_id) and model_id > 0:
            yield llm.MODELS, model_id, 0, self.connection.model or ""

    def summary(self) -> list[tuple[Message, str | None]]:
        return [
            (msg("Agent"), self._version or self.connection.whereabouts),
            (msg("Model"), self.connection.model),
            (msg("System prompt"), self.override.prompt),
            (msg("Parameters"), ", ".join(f"{name} = {value}" for name, value in self.override.parameters.items())),
        ]

    def settings(self) -> list[tuple[Message, str, bool]]:
        connection = self.connection
        body = None if connection.service.body else connection.body_template
        return [
            (msg("Agent"), self._version, False),
            (msg("Preset"), connection.preset, False),
            (msg("Function") if connection.python else msg("Address"), connection.whereabouts, False),
            (msg("Model"), connection.model or "", False),
            (msg("Inputs"), ", ".join(f"{name} ← {column}" for name, column in self.inputs.items()), False),
            (msg("Parameters"), as_json(connection.parameters), False),
            (msg("System prompt"), connection.prompt or "", True),
            (msg("Request body"), as_json(body, indent=2), True),
        ]

    @property
    def _version(self) -> str:
        return f"{self.agent_name} v{self.number}" if self.agent_name else ""


class _AgentTarget(AgentClient):
    def __init__(self, variant: AgentVariant, access: llm.Access, stop: asyncio.Event) -> None:
        super().__init__(variant.connection, access, stop)
        self._inputs = variant.inputs

    async def ask(self, question: Question) -> Answer:
        return await super().ask(self._with_inputs(question))

    async def set_up(self, question: Question) -> Mapping[str, Any]:
        return await super().set_up(self._with_inputs(question))

    async def read_state(self, question: Question) -> Any:
        return await super().read_state(self._with_inputs(question))

    async def tear_down(self, question: Question) -> None:
        await super().tear_down(self._with_inputs(question))

    def _with_inputs(self, question: Question) -> Question:
        return replace(question, inputs={field: question.row[header] for field, header in self._inputs.items()})


def _of_its_kind(stored: Any) -> Any:
    """Read a stored variant as its kind. Release 0.1.0 stored every kind's keys, with null for those of the others."""
    if not isinstance(stored, dict):
        return stored
    kind = AgentVariant if stored.get("connection") else TaskVariant if stored.get("task_id") else ColumnVariant
    return kind.model_validate({key: value for key, value in stored.items() if value is not None})


AnyVariant = Annotated[SerializeAsAny[PlannedVariant], BeforeValidator(_of_its_kind)]


def plan_variant(draft: VariantDraft, headers: Sequence[str]) -> PlannedVariant:
    with within(draft.name):
        if sum(source is not None for source in (draft.agent_version_id, draft.inline, draft.column)) != 1:
            raise AssayError("invalid_variant", msg("A variant needs either an agent or a column."))
        if draft.tool_error:
            agents.check_tool_error(draft.tool_error)
        if draft.column is not None:
            return _column_variant(draft, named_column(draft.column, headers), headers)
        if draft.columns:
            raise AssayError("invalid_variant", msg("Only recorded answers take “columns”. An agent reports its own."))
        stored = None if draft.agent_version_id is None else agents.version(draft.agent_version_id)
        given = stored or draft.inline
        assert given
        connection = agents.with_function_inputs(agents.overridden(given.connection, draft.override), draft.inputs)
        connection = _with_text_attachments(connection, draft, headers)
        if draft.tool_error:
            connection = connection.model_copy(update={"tool_error": draft.tool_error})
        return AgentVariant(
            name=draft.name,
            connection=connection,
            override=draft.override,
            inputs=_inputs(connection, draft, [*headers, *evaluators.CASE_FIELDS]),
            agent_id=stored.agent_id if stored else None,
            agent_name=stored.name if stored else None,
            number=stored.number if stored else None,
            slot=draft.inline.slot if draft.inline else None,
        )


def _with_text_attachments(connection: Connection, draft: VariantDraft, headers: Sequence[str]) -> Connection:
    """Make `{{attachments}}` an input field where a text column has that name, or is mapped to it."""
    name = "attachments"
    used = name in (*connection.variables, *(each for hook in connection.hooks.values() for each in hook.variables))
    if used and name not in connection.declared and (name in draft.inputs or guess_column(name, headers)):
        return connection.model_copy(update={"inputs": (*connection.inputs, name)})
    return connection


def _column_variant(draft: VariantDraft, column: str, headers: Sequence[str]) -> ColumnVariant:
    if draft.override != agents.Override() or draft.inputs:
        raise AssayError("not_overridable", msg("A column takes no override and no inputs."))
    wanted = recorded.columns_beside(column, headers) | draft.columns
    columns = {part: named_column(name, headers) for part, name in wanted.items() if name}
    if draft.tool_error and "tool_calls" not in columns:
        lacking = msg("Failed tool calls can't be told without a column of tool calls. Name one.")
        raise AssayError("invalid_variant", lacking)
    return ColumnVariant(name=draft.name, column=column, columns=columns, tool_error=draft.tool_error or None)


def _inputs(connection: agents.Connection, draft: VariantDraft, headers: Sequence[str]) -> dict[str, str]:
    inputs = {}
    for name in draft.inputs.keys() - connection.inputs:
        raise AssayError("unknown_input", msg("The agent has no input field “{name}”.", name=name))
    for name in connection.inputs:
        if name not in draft.inputs and not guess_column(name, headers):
            unmapped = msg("Map the agent's input field “{name}” to a column.", name=name)
            raise AssayError("unmapped_input", suggesting(unmapped, name, headers, likeness=0.5))
        inputs[name] = named_column(draft.inputs.get(name, name), headers)
    return inputs


def shard_access(look_up: Callable[[], llm.Access], shards: int) -> llm.Access:
    """Return the access with one shard's share of the rates, since each process has a limiter of its own.

    An agent or model that was deleted gives no key, so that stored outputs can still be scored.
    """
    try:
        access = look_up()
    except NotFound:
        return llm.Access()
    requests, tokens = (
        rate and max(1, rate // shards) for rate in (access.requests_per_minute, access.tokens_per_minute)
    )
    return replace(access, requests_per_minute=requests, tokens_per_minute=tokens)
