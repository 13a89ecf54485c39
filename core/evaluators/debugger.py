"""Trying an evaluator, saved or not, on a few cases. Nothing is stored."""

import asyncio
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, nullcontext
from dataclasses import dataclass, replace
from time import monotonic
from typing import Any, Generic, TypeVar

from core import llm, loop
from core.access import requires
from core.answers import Answer, EarlierTurn, Passage, ToolCall, TranscriptTurn
from core.caller import Role
from core.conversations import Subject
from core.errors import AssayError, offering
from core.evaluators import calls, stored, structured, transcripts
from core.evaluators.checks import check, require_model
from core.evaluators.kinds import Spec
from core.evaluators.paid_calls import Exchange
from core.evaluators.pairwise import PairJudge, Pairwise, Preference
from core.evaluators.retrieval import passages_in
from core.evaluators.scorer import Scorer
from core.evaluators.service import Service
from core.evaluators.variables import BUILT_IN, Source, canonical
from core.translations import Message, msg
from core.verdicts import Score, ScoreState

MOST_CASES = 10
_NOTHING: dict[str, Any] = {"tool_calls": [], "context": [], "latency_ms": 0, "tokens": 0}

#: For someone who waits at a screen. It is told how many cases are done and how many seconds have passed, and cancels
#: the rest by raising. A model then gets one attempt, so that a rate limit is reported instead of waited out.
Watch = Callable[[int, float], object]

Case = TypeVar("Case")
Outcome = TypeVar("Outcome", Score, Preference)


@dataclass(frozen=True)
class EvaluatorTrial(Generic[Outcome]):
    outcome: Outcome
    #: Each prompt as it was sent, and its raw reply.
    exchanges: list[Exchange]


@requires(Role.EDITOR)
def debug(
    spec: Spec,
    subjects: Sequence[Subject],
    mapping: Mapping[str, Source] | None = None,
    *,
    watch: Watch | None = None,
    evaluator_id: int | None = None,
    keys: Mapping[str, str] | None = None,
) -> list[EvaluatorTrial[Score]]:
    """Score a few cases. A service gets the `keys` that were just typed, or else the stored evaluator's."""
    stored.check_may_connect(spec)
    held = stored.access(evaluator_id, spec) if evaluator_id and isinstance(spec, Service) else llm.Access()
    access = replace(held, keys={**held.keys, **(keys or {})})

    async def one(subject: Subject, chat: llm.ChatClient | None, exchanges: list[Exchange]) -> Score:
        async with Scorer(spec, mapping or {}, chat, transcript=exchanges, access=access, impatient=True) as scorer:
            try:
                return await scorer.score(subject)
            except llm.CallError as error:
                if not spec.calls_out:
                    raise
                return Score(state=ScoreState.ERROR, error=error.message, detail={"exchange": error.exchange})

    return _each(spec, subjects, one, lambda error: Score(state=ScoreState.ERROR, error=error), watch)


@requires(Role.EDITOR)
def debug_pairs(
    spec: Pairwise,
    pairs: Sequence[Sequence[Subject]],
    mapping: Mapping[str, Source] | None = None,
    *,
    watch: Watch | None = None,
) -> list[EvaluatorTrial[Preference]]:
    async def one(pair: Sequence[Subject], chat: llm.ChatClient | None, exchanges: list[Exchange]) -> Preference:
        return await PairJudge(spec, mapping or {}, chat, transcript=exchanges).compare(pair[0], pair[1])

    return _each(spec, pairs, one, lambda error: Preference(winner=None, error=error), watch)


def _each(
    spec: Spec | Pairwise,
    cases: Sequence[Case],
    one: Callable[[Case, llm.ChatClient | None, list[Exchange]], Awaitable[Outcome]],
    failed: Callable[[Message], Outcome],
    watch: Watch | None,
) -> list[EvaluatorTrial[Outcome]]:
    if len(cases) > MOST_CASES:
        raise AssayError(
            "too_many_cases", msg("Debug takes at most {count} cases. Run a task for more.", count=MOST_CASES)
        )
    check(spec)
    client, began, done = _client(spec, impatient=watch is not None), monotonic(), 0

    async def counted(case: Case, chat: llm.ChatClient | None) -> EvaluatorTrial[Outcome]:
        nonlocal done
        exchanges: list[Exchange] = []
        try:
            outcome = await one(case, chat, exchanges)
        except llm.CallError as error:
            outcome = failed(error.message)
        done += 1
        return EvaluatorTrial(outcome, exchanges)

    async def every() -> list[EvaluatorTrial[Outcome]]:
        async with client as chat:
            if chat is None:
                return [await counted(case, None) for case in cases]
            return await asyncio.gather(*(counted(case, chat) for case in cases))

    return loop.run(every(), (lambda: watch(done, monotonic() - began)) if watch else None)


def _client(spec: Spec | Pairwise, *, impatient: bool) -> AbstractAsyncContextManager[llm.ChatClient | None]:
    if not spec.asks_model:
        return nullcontext()
    require_model(spec)
    model_id = spec.stored_model_id or 0
    endpoint = llm.model(model_id).endpoint
    return llm.ChatClient(endpoint, llm.model_access(model_id, endpoint), impatient=impatient)


def subject_for(spec: Spec, texts: Mapping[str, str], *, truncated: bool | None = None) -> Subject:
    """Make a case from texts that no form has named. A name that the evaluator couldn't read is refused."""
    known = [
        name for name in dict.fromkeys((*BUILT_IN, *spec.variables, *spec.optional_inputs)) if name != "attachments"
    ]
    for name in texts:
        if canonical(name) not in known and (name in BUILT_IN or not spec.takes_any_variable):
            unknown = msg("“{name}” is not a variable that can be typed for this evaluator.", name=name)
            raise AssayError("unknown_variable", offering(unknown, name, known))
    blank = dict.fromkeys(spec.inputs, "")
    return typed_subject(blank | {canonical(name): text for name, text in texts.items()}, truncated=truncated)


def typed_subject(texts: Mapping[str, str], *, truncated: bool | None = None) -> Subject:
    """Make a case from what someone typed for each variable. A blank one is missing.

    In `history` the lines take turns, the user first. In `context` each line is a passage, unless it is a list in
    JSON. A transcript stands in for the history, query and output that are left blank.
    """
    given = {name: text for name, text in texts.items() if text.strip()}
    lines = {
        name: [line for line in given.get(name, "").splitlines() if line.strip()] for name in ("history", "context")
    }
    made = calls.read(given["tool_calls"]) if "tool_calls" in given else None
    answer = Answer(
        output=texts.get("output", ""),
        context=passages_in(given.get("context", "")) or [Passage(text=line) for line in lines["context"]] or None,
        tool_calls=None if made is None else [ToolCall(**call._asdict()) for call in made],
        latency_ms=_whole_number(given.get("latency_ms")),
        tokens=_whole_number(given.get("tokens")),
        truncated=truncated,
        state=_state(given.get("state")),
    )
    said = lines["history"]
    history = [EarlierTurn(*turn) for turn in zip(said[::2], [*said[1::2], ""], strict=False)]
    columns = {name: given.get(name) for name in texts if name not in BUILT_IN}
    subject = Subject(texts.get("query", ""), given.get("reference"), columns, history, answer)
    return _within(transcripts.typed(given["transcript"]), subject) if "transcript" in given else subject


def _within(turns: list[TranscriptTurn], subject: Subject) -> Subject:
    """Give a subject its transcript. What was typed of the answer belongs to the last turn."""
    typed = {name: getattr(subject.answer, name) for name in _NOTHING if getattr(subject.answer, name) is not None}
    earlier = [turn.model_copy(update={name: _NOTHING[name] for name in typed}) for turn in turns[:-1]]
    last = turns[-1].model_copy(update=typed)
    answer = {"output": subject.answer.output or last.output, "tool_calls": last.tool_calls}
    return replace(
        subject,
        query=subject.query or last.query,
        history=subject.history or [EarlierTurn(turn.query, turn.output or "") for turn in earlier],
        answer=subject.answer.model_copy(update=answer),
        transcript=[*earlier, last],
    )


def _state(text: str | None) -> Any:
    try:
        return text and structured.parse(text)
    except structured.NotJson:
        return text


def _whole_number(text: str | None) -> int | None:
    try:
        return None if text is None else round(float(text.replace(",", "")))
    except (ValueError, OverflowError):
        raise AssayError("no_number", msg("“{value}” is not a number.", value=text or "")) from None
