"""Makes a turn of each agent run."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import timedelta

from core.answers import Passage
from core.sets.formats.exported import mark_failed
from core.sets.formats.shapes import Entry, Findings, Format, LoggedTurn, nested
from core.sets.formats.traces.calls import calls_of
from core.sets.formats.traces.exchanges import tool_calls
from core.sets.formats.traces.operations import Operation, first
from core.sets.formats.traces.runs import AgentRun, below, runs_in
from core.sets.formats.traces.spans import EPOCH, fits, traces
from core.sets.sheets import Record, cell_text
from core.translations import msg

_SESSIONS = (
    *("session.id", "gen_ai.conversation.id", "langfuse.session.id", "langsmith.metadata.thread_id"),
    *("traceloop.association.properties.session_id", "traceloop.association.properties.thread_id"),
)
_NO_MODEL = msg("Traces with no model call are left out.")
_NO_CONTENT = msg(
    "A run was recorded without its query or answer, so it can't be scored. To record them, set "
    "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT, or include_content=True in pydantic-ai, or unset "
    "OPENINFERENCE_HIDE_INPUTS and OPENINFERENCE_HIDE_OUTPUTS."
)
_FAILED = msg("A run failed, and its query wasn't recorded, so no pass rate of these answers counts it.")
_HELPERS = msg(
    "Sub-agents and model calls that seem only to help, as with a title or a check, are not turns. "
    "A run's tokens include those in its trace."
)
_INNER_CALLS = msg("Tools that a sub-agent called are not among the turn's tool calls.")
_NO_SPAN = msg("A run has no span of its own, so its latency is from its first step to its last.")
_EARLIER = msg("A session began before these traces. Its earlier turns are left out.")
_CUT = msg(
    "The SDK dropped a part of a span, so its turn may be incomplete or wrong. Raise OTEL_SPAN_ATTRIBUTE_COUNT_LIMIT "
    "and OTEL_SPAN_EVENT_COUNT_LIMIT."
)
_NO_TEXT = msg("Some passages were recorded without their text.")


def _read(records: Iterable[Record], findings: Findings) -> Iterator[Entry]:
    #: By session, the queries of runs that failed. They may still be in the next run's history.
    unanswered: dict[str | None, set[str]] = defaultdict(set)
    sessions: set[str] = set()
    previous: AgentRun | None = None
    for spans in traces(records, findings):
        runs: list[AgentRun] = []
        with findings.at(min(span.line for span in spans)):
            if not (runs := runs_in(spans)):
                findings.note("no_model_call", _NO_MODEL)
        for run in runs:
            entry = None
            with findings.at(run.head.span.line):
                session = _session(run)
                if len(runs) == 1 and previous and _helps(run, previous):
                    findings.note("helper_calls", _HELPERS)
                    continue
                previous = run
                if not (turns := _turns(run, unanswered.get(session, set()), findings)):
                    continue
                if not (turns[-1].output or turns[-1].tool_calls):
                    unanswered[session].add(turns[-1].query)
                if session and session not in sessions and len(turns) > 1:
                    findings.note("history_left_out", _EARLIER)
                sessions.add(session or "")
                # Only a run with no session needs its history, to find the run before it.
                entry = Entry(findings.line, turns[-1:] if session else turns, session, spans[0].trace, request=True)
                entry.fields["user_id"] = _label(run, "user.id", "enduser.id", metadata=("user_id",))
            if entry:
                yield entry


def _helps(run: AgentRun, previous: AgentRun) -> bool:
    """Say whether a run that has a trace to itself only helps the one before, as a title made afterwards does."""
    unlike = run.speaker != previous.speaker and not previous.looks_like_helper
    return unlike and run.looks_like_helper and run.quotes(previous) and _session(run) in (None, _session(previous))


def _session(run: AgentRun) -> str | None:
    return _label(run, *_SESSIONS, metadata=("thread_id", "session_id", "conversation_id"))


def _label(run: AgentRun, *keys: str, metadata: tuple[str, ...]) -> str | None:
    """Return the first of these attributes that the run, a span above it or one of its model calls has."""
    operations = [run.head.operation]
    while operations[-1].parent:
        operations.append(operations[-1].parent)
    listed = [each.span.attributes for each in (*operations, *(call.operation for call in run.chain))]
    held = [found for attributes in listed if isinstance(found := nested(attributes.get("metadata")), dict)]
    values = [*(first(each, key) for key in keys for each in listed), *(first(each, *metadata) for each in held)]
    return next((cell_text(value) for value in values if value is not None), None)


def _turns(run: AgentRun, unanswered: set[str], findings: Findings) -> list[LoggedTurn]:
    """Return the history that a run was given, and then its own turn."""
    last, own = run.chain[-1], run.own
    failed = None if own and own.answer else (own or last).span.error or last.span.error
    if any(each.span.cut for each in run.chain):
        findings.note("span_cut", _CUT)
    if failed and not run.query:
        findings.note("run_failed", _FAILED)
    elif not failed and not (run.query and (last.reply or run.answer)):
        findings.note("no_content", _NO_CONTENT)
    if not run.query:
        return []
    turns = [turn for each in run.chain[0].turns or run.head.turns for turn in each.logged(unanswered)]
    asked = own.turns[-1].logged(unanswered)[-1] if own and own.turns else turns[-1]
    sent = asked.attachments or (turns[-1].attachments if turns else [])
    turn = turns[-1] = LoggedTurn(asked.query, system_prompt=run.chain[0].system or run.head.system or None)
    turn.attachments = sent
    turn.time = EPOCH + timedelta(microseconds=run.start // 1000)
    turn.fields = {"model": last.operation.model, "trace_id": last.span.trace}
    if failed:
        mark_failed(turn, failed, findings)
    elif last.reply or run.answer:
        _add_answer(turn, run, findings)
    return turns


def _add_answer(turn: LoggedTurn, run: AgentRun, findings: Findings) -> None:
    calls, last = calls_of(run), run.chain[-1]
    turn.output, turn.context = run.answer, _passages(run, findings)
    turn.tool_calls = tool_calls(calls) if calls or (last.reply and last is not run.own) else None
    turn.unfinished = bool(last.reply and last.reply.calls and not (run.own and run.own.answer))
    timed = [run.own.span] if run.own else [each.span for each in run.chain] + [each.span for each in run.steps]
    turn.latency_ms = (max(span.end for span in timed) - min(span.start for span in timed)) / 1e6
    if len(timed) > 1:
        findings.note("run_span_missing", _NO_SPAN)
    models = [
        model for each in (run, *run.helpers) for model in below(_parts(each), ("model",)) if model.role == "model"
    ]
    turn.tokens = _tokens(models, run)
    if len(models) > len(run.chain) + sum(each.goes_on for each in run.others):
        findings.note("helper_calls", _HELPERS)
    inner = [child for step in run.steps for child in step.children] + [s for each in run.helpers for s in each.steps]
    if any(each.role == "tool" for each in below(inner, ())):
        findings.note("inner_calls_left_out", _INNER_CALLS)
    for exchange in (run.chain[0], last):
        for (code, _text), (message, _lines) in exchange.findings.notes.items():
            findings.note(code, message)


def _parts(run: AgentRun) -> list[Operation]:
    return [*(each.operation for each in (*run.chain, *run.others) if each is not run.own), *run.steps]


def _tokens(models: list[Operation], run: AgentRun) -> int | None:
    """Sum the model calls' tokens. An agent's span repeats that sum, so it counts only where they have none."""
    counts = []
    for model in models:
        # A framework's span of a call may lie around the client's span of the same call.
        inner = [each.tokens for each in below(model.children, ("model",)) if each.role == "model"]
        tokens = model.tokens if model.tokens is not None else next(filter(None, reversed(inner)), None)
        if tokens is not None or not model.span.error:
            counts.append(tokens)
    known = [count for count in counts if count is not None]
    if not known:
        return run.own.operation.tokens if run.own and not run.helpers else None
    return sum(known) if len(known) == len(counts) else None


def _passages(run: AgentRun, findings: Findings) -> list[Passage] | None:
    """Return what the retrievers found. A reranker's choice takes the place of what was found since the last one."""
    steps = [
        each for each in below(run.steps, ("retriever", "reranker", "check")) if each.role in ("retriever", "reranker")
    ]
    if not steps or any(step.passages is None for step in steps):
        return None
    passages: list[Passage] = []
    settled = 0
    for step in sorted(steps, key=lambda step: step.span.start):
        if step.role == "reranker":
            del passages[settled:]
            settled += len(step.passages or ())
        passages += step.passages or ()
    if not all(passage.text for passage in passages):
        findings.note("passages_without_text", _NO_TEXT)
    return passages


TRACES = Format("traces", msg("OpenTelemetry traces"), fits, _read)
