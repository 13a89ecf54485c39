"""Dify's messages: from its API, its console's log, `flask export-app-messages` and the export of feedback."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from core.answers import ToolCall
from core.sets import rules
from core.sets.formats.exported import (
    REPEATED,
    ExportedRecord,
    alone_or_listed,
    exported_records,
    mark_failed,
    objects_in,
    spread,
    thumb,
)
from core.sets.formats.parts import source_of
from core.sets.formats.payloads import exchange, passages
from core.sets.formats.shapes import Entry, Findings, Format, LoggedTurn, nested
from core.sets.sheets import Record, cell_text
from core.sets.times import in_time_order
from core.translations import msg

_MARKS = ("agent_thoughts", "retriever_resources", "provider_response_latency", "message_files", "answer_tokens")
#: The parent of a message that came through the API. It stands for the message before.
_PREVIOUS = "00000000-0000-0000-0000-000000000000"
#: The export of feedback cuts an answer to this length, and adds three dots.
_CUT_AT = 500
_OWN_COLUMNS = rules.RECORDED | {"latency_ms", "tokens", "timestamp", "feedback", "error", "message_id", "user_id"}

_REPLACED = msg("A message that was regenerated or edited is left out, with those that followed from it.")
_CUT = msg("Dify's export of feedback cuts answers at 500 characters. Judge these by a full export.")
_RATED_ONLY = msg("Dify's export of feedback has only the rated messages, so conversations may lack turns.")
_IS_OUTPUT = msg(
    "In Dify's messages “answer” is what the agent said, so it is the recorded output, actual_output. If it holds the "
    "right answers, read the file as a plain table."
)
_NO_QUERY = msg("Dify's export of feedback lacks the query where an app has no variables. Such a record is left out.")
_CALLED_TWICE = msg("Of calls to one tool in one step, Dify keeps the arguments and the result of the last alone.")
_ANNOTATED = msg("An answer that was annotated in Dify has the annotation as its reference.")


class _DifyMessage(NamedTuple):
    line: int
    id: str
    parent: str | None
    user: str | None
    turn: LoggedTurn


def _fits(given: ExportedRecord) -> bool:
    if given.has_all("user_query", "ai_response", "feedback_rating_raw"):
        return True
    marked = given.has(*_MARKS, "parent_message_id") or (
        isinstance(given.data("inputs"), dict) and given.has("created_at", "message_id")
    )
    return marked and given.has_all("conversation_id", "query", "answer")


def _read(records: Iterable[Record], findings: Findings) -> Iterator[Entry]:
    conversations: dict[str | None, dict[str, _DifyMessage]] = defaultdict(dict)
    answers = False
    for number, given in exported_records(records, findings):
        with findings.at(number):
            if not (message := _message(given, findings)):
                unasked = msg("A record with no message of the user is left out.")
                findings.note("no_query", _NO_QUERY if given.has("feedback_id") else unasked)
                continue
            answers = answers or given.has("answer")
            known = conversations[given.text("conversation_id")].setdefault(message.id, message)
            if known is not message and given.has("feedback_id"):
                # The user's feedback and an administrator's are two records.
                known.turn.feedback = known.turn.feedback or message.turn.feedback
                known.turn.fields = message.turn.fields | known.turn.fields
            elif known is not message:
                findings.note("record_repeated", REPEATED)
    if answers:
        findings.note("answer_is_output", _IS_OUTPUT)
    for name in list(conversations):
        messages = list(conversations.pop(name).values())
        if all(times := [message.turn.time for message in messages]):
            messages = in_time_order(messages, [time for time in times if time])
        if name is None:
            yield from (Entry(each.line, [each.turn], fields={"user_id": each.user}) for each in messages)
            continue
        kept = _last_branch(messages)
        ids = {message.id for message in kept}
        for left in (message for message in messages if message.id not in ids):
            with findings.at(left.line):
                findings.note("answer_replaced", _REPLACED)
        for each in kept:
            yield Entry(each.line, [each.turn], name, time=kept[0].turn.time, fields={"user_id": each.user})


def _last_branch(messages: list[_DifyMessage]) -> list[_DifyMessage]:
    """Follow the last message back by its parents, as Dify does to give a model the history."""
    places = {message.id: place for place, message in enumerate(messages)}
    parents = {message.parent for message in messages}
    # Some clients never name a parent, so a message without one starts anew only where others have one.
    linked = bool(parents - {None, "", _PREVIOUS})
    firsts = {message.parent: place for place, message in reversed(list(enumerate(messages)))}
    kept: dict[int, _DifyMessage] = {}
    place = max((places[message.id] for message in messages if message.id not in parents), default=len(messages) - 1)
    while place >= 0 and place not in kept:
        kept[place] = message = messages[place]
        if message.parent in places:
            place = places[message.parent]
        elif linked and message.parent != _PREVIOUS:
            place = firsts[message.parent] - 1
        else:
            place -= 1
            again = ("", message.turn.query)
            while message.parent == "" and place >= 0 and (messages[place].parent, messages[place].turn.query) == again:
                place -= 1
    return list(reversed(kept.values()))


def _message(given: ExportedRecord, findings: Findings) -> _DifyMessage | None:
    inputs, answer = given.data("inputs"), given.text("answer", "ai_response")
    if query := given.text("query", "user_query"):
        turn = LoggedTurn(query)
    elif inputs and (turns := exchange(inputs, None, findings)):
        # A text generator has a form, and no query.
        turn = LoggedTurn(turns[-1].query)
    else:
        given.skip()
        return None
    variables = {key: value for key, value in spread("inputs", inputs).items() if value != turn.query}
    turn.fields = {f"inputs.{key}" if key.lower() in _OWN_COLUMNS else key: value for key, value in variables.items()}
    turn.time, turn.tool_calls = given.time(findings, "created_at", "message_date"), _calls(given, findings)
    turn.output = answer or ("" if turn.tool_calls else None)
    metadata = given.data("metadata", "message_metadata") or {}
    # An app with citations off has an empty list too.
    turn.context = passages(given.data("retriever_resources") or metadata.get("retriever_resources")) or None
    tokens = sum(given.number(name) or 0 for name in ("message_tokens", "answer_tokens"))
    turn.tokens = int(given.number("total_tokens") or tokens or (metadata.get("usage") or {}).get("total_tokens") or 0)
    turn.tokens = turn.tokens or None
    turn.latency_ms = (seconds := given.number("provider_response_latency")) and seconds * 1000
    prompts = [each.get("text") for each in objects_in(given.data("message")) if each.get("role") == "system"]
    turn.system_prompt = "\n\n".join(filter(None, prompts)) or None
    turn.reference = given.reference()
    if isinstance(annotation := given.data("annotation"), dict) and not turn.reference:
        turn.reference = annotation["content"]
        findings.note("annotation_as_reference", _ANNOTATED)
    sent = [
        source_of(file) for file in objects_in(given.data("message_files")) if file.get("belongs_to") != "assistant"
    ]
    turn.attachments = list(filter(None, sent))
    if None in sent:
        findings.note("parts_left_out", msg("Files that the user sent are left out."))
    _add_feedback(turn, given, findings)
    error = given.text("error")
    if given.get("status") == "error" or error:
        mark_failed(turn, error or "error", findings)
    if own := given.text("message_id", "id"):
        turn.fields["message_id"] = own
    parent = (given.text("parent_message_id") or "") if given.has("parent_message_id") else None
    return _DifyMessage(findings.line, own or str(id(turn)), parent, given.text("from_end_user_id"), turn)


def _calls(given: ExportedRecord, findings: Findings) -> list[ToolCall] | None:
    """List an agent's calls. A chatflow's aren't in its messages, so without thoughts they are unknown.

    A thought names its tools as `a;b`, and keys their arguments and results by name.
    """
    if not (thoughts := objects_in(given.data("agent_thoughts"))):
        return None
    # Imported here, so that importing any other file doesn't load the agents.
    from core.agents.presets.dify import tool_failure

    calls = []
    for thought in sorted(thoughts, key=lambda thought: thought.get("position") or 0):
        names = [name for name in (thought.get("tool") or "").split(";") if name]
        lasts = {name: place for place, name in enumerate(names)}
        for place, name in enumerate(names):
            if place != lasts[name]:
                findings.note("calls_incomplete", _CALLED_TWICE)
                calls.append(ToolCall(name=name))
                continue
            arguments, result = (_of_tool(name, thought.get(key)) for key in ("tool_input", "observation"))
            text = cell_text(result) or None
            calls.append(ToolCall(name=name, arguments=nested(arguments) or {}, result=text, error=tool_failure(text)))
    return calls


def _of_tool(name: str, value: Any) -> Any:
    return packed[name] if isinstance(packed := nested(value), dict) and name in packed else value


def _add_feedback(turn: LoggedTurn, given: ExportedRecord, findings: Findings) -> None:
    listed = given.data("feedbacks", "feedback")
    listed = [{"rating": listed}] if isinstance(listed, str) else objects_in(listed)
    if given.has("feedback_rating_raw"):
        keys = {"rating": "feedback_rating_raw", "content": "feedback_comment", "from_source": "feedback_source"}
        listed = [{key: given.text(name) for key, name in keys.items()}]
        given.get("feedback_rating", "has_comment")
        findings.note("rated_messages_only", _RATED_ONLY)
        if turn.output and len(turn.output) >= _CUT_AT + 3 and turn.output.endswith("..."):
            findings.note("answer_cut", _CUT)
    for each in listed:
        rating, by_admin = thumb(each.get("rating") or ""), each.get("from_source") == "admin"
        if by_admin:
            turn.fields["admin_feedback"] = rating
        else:
            turn.feedback = rating or None
        if each.get("content"):
            turn.fields["admin_comment" if by_admin else "feedback_comment"] = each["content"]


MESSAGES = Format("dify", msg("Dify messages"), alone_or_listed(_fits, "query"), _read)
