"""Finds the query and the answer in an application's input and output, which may have any shape."""

from typing import Any, NamedTuple

from assay.host.replies import SOURCE_KEYS
from core.answers import Passage
from core.evaluators import literals, recorded
from core.sets.formats.exported import spread, squeezed
from core.sets.formats.messages import is_message, turns_of
from core.sets.formats.shapes import Entry, Findings, LoggedTurn
from core.sets.sheets import cell_text, parsed
from core.translations import msg

#: Keys in order of preference. Where two of one rank disagree, nothing is chosen.
_QUERIES = (
    {"messages", "newmessage", "contents"},
    {"query", "question", "userinput", "usermessage", "userquery", "userquestion", "sys.query", "问题", "用户问题"},
    {"input", "inputs", "message", "prompt", "prompts", "userprompt", "inputtext", "输入"},
    {"text", "content"},
)
_ANSWERS = (
    {"answer", "finalanswer", "finaloutput", "finalresponse", "generation", "答案", "回答"},
    {"output", "outputs", "response", "reply", "completion", "outputtext", "result", "expectedoutput", "reference"},
    {"messages"},
    {"message", "text", "content"},
)
_PASSAGES = ("context", "contexts", "documents", "source_documents", "docs")
#: Parsing Python takes about a hundred times the text's size in memory.
_LONGEST_LITERAL = 200_000

_NO_QUERY = msg("No query can be told in an input, so all of it is kept as the query, in JSON.")
_NO_ANSWER = msg("No answer can be told in an output, so all of it is kept, in JSON.")
_EARLIER = msg("An input's earlier messages become turns with no reference. Their replies are in “earlier_reply”.")


class Payload(NamedTuple):
    #: The text or the messages that were found.
    said: str | list[Any]
    #: What stood beside them.
    rest: dict[str, Any]


def decoded(value: Any) -> Any:
    """Return the data that a text holds as JSON, even twice over, or as Python prints it."""
    for _layer in range(3):
        if not isinstance(value, str) or not value.lstrip().startswith(("[", "{", '"')):
            break
        found = parsed(value)
        if found is None and len(value) < _LONGEST_LITERAL and value.lstrip().startswith(("{'", "[{'")):
            found = literals.within(value)
        if found is None:
            break
        value = found
    return value


def is_blank(value: Any) -> bool:
    return value in (None, "", "null", "{}", {}, [], {"output": None}, {"args": [], "kwargs": {}})


def _messages(value: Any) -> list[Any] | None:
    """Return the messages of a value, in the shapes that models and LangChain give them."""
    match value:
        case {"choices": [{"message": dict() as message}, *_]} | {"candidates": [{"content": dict() as message}, *_]}:
            return [{"role": "assistant"} | message]
        case {"output": list() as items, "object": "response"}:
            return items
        case {"generations": [[dict() as first, *_]] | [dict() as first, *_]}:
            return [first.get("message") or {"role": "assistant", "content": first["text"]}]
        case [list() as batch] if found := _messages(batch):
            return found
        case list():
            listed = [dict(zip(("role", "content"), m, strict=True)) if _is_pair(m) else m for m in value]
            if any(map(is_message, listed[:3])):
                return [message for message in listed if not _defines_a_tool(message)]
    return [value] if is_message(value) else None


def _is_pair(value: Any) -> bool:
    return isinstance(value, list) and len(value) == 2 and isinstance(value[0], str)


def _defines_a_tool(message: Any) -> bool:
    """Langfuse lists the tools on offer among a request's messages."""
    match message:
        case {"role": "tool", "content": {"type": "function"} | {"input_schema": _}}:
            return "tool_call_id" not in message
    return False


def _find(given: Any, ranks: tuple[set[str], ...]) -> Payload | None:
    value = decoded(given)
    if found := _messages(value):
        return Payload(found, {})
    match value:
        case str() if value.strip():
            return Payload(value, {})
        case bool() | int() | float():
            return Payload(cell_text(value), {})
        case [str() as only] if ranks is _QUERIES:
            return Payload(only, {})
        case {"args": list() as args, "kwargs": dict() as kwargs}:
            if named := _find(kwargs, ranks):
                return Payload(named.said, named.rest | ({"args": args} if args else {}))
            texts = [key for key, item in kwargs.items() if isinstance(item, str) and not key.lower().endswith("id")]
            lone = _find(args[0], ranks) if len(args) == 1 and not texts else None
            return lone and Payload(lone.said, lone.rest | kwargs)
        case dict():
            return _under_a_key(value, ranks)
    return None


def _under_a_key(value: dict[str, Any], ranks: tuple[set[str], ...]) -> Payload | None:
    for rank in ranks:
        keys = [key for key in value if squeezed(key) in rank and not is_blank(value[key])]
        if not keys:
            continue
        if any(value[key] != value[keys[0]] for key in keys):
            return None
        inner, rest = value[keys[0]], {key: item for key, item in value.items() if key not in keys}
        # Under its own key, text is what was said, even if it looks like JSON.
        if isinstance(inner, str) and not _messages(decoded(inner)):
            return Payload(inner, rest)
        if (found := _find(inner, ranks)) and not _is_history(found, rest, ranks):
            return Payload(found.said, rest | found.rest)
        if not found and ranks is _ANSWERS:
            return Payload(cell_text(inner), rest)
    return None


def _is_history(found: Payload, rest: dict[str, Any], ranks: tuple[set[str], ...]) -> bool:
    """Say whether messages are only what came before a query that has a key of its own."""
    if ranks is not _QUERIES or isinstance(found.said, str) or not (other := _under_a_key(rest, ranks)):
        return False
    turns = turns_of(found.said, Findings())
    return isinstance(other.said, str) and not (turns and turns[-1].output is None)


def find_query(given: Any) -> Payload | None:
    return _find(given, _QUERIES)


def find_answer(returned: Any) -> Payload | None:
    return _find(returned, _ANSWERS)


def _or_whole(found: Payload | None, value: Any, findings: Findings, asked: bool) -> Payload:
    if not found:
        findings.note(*(("query_is_json", _NO_QUERY) if asked else ("answer_is_json", _NO_ANSWER)))
    return found or Payload(cell_text(decoded(value)), {})


def _as_messages(said: str | list[Any], role: str) -> list[Any]:
    return [{"role": role, "content": said}] if isinstance(said, str) else said


def exchange(given: Any, returned: Any, findings: Findings) -> list[LoggedTurn]:
    """Read an input and its output as turns. The last is their own, and any before it are history.

    The last turn's fields `inputs` and `outputs` have what stood beside the query and the answer.
    """
    asked = _or_whole(find_query(given), given, findings, asked=True)
    inputs = {key: item for key, item in asked.rest.items() if key != "tools" and not is_blank(item)}
    system = next((inputs.pop(key) for key in ("system", "system_prompt") if inputs.get(key)), None)
    messages = _as_messages(asked.said, "user")
    if is_blank(returned):
        turns, outputs = turns_of(messages, findings, system), {}
    else:
        answered = _or_whole(find_answer(returned), returned, findings, asked=False)
        outputs = {key: item for key, item in answered.rest.items() if not is_blank(item)}
        turns = _with_reply(messages, answered.said, system, findings)
    if not turns:
        return []
    last = turns[-1]
    for key in _PASSAGES:
        if last.context is None and key in outputs and (found := passages(outputs[key])):
            last.context = found
            del outputs[key]
    # A chain returns its input too, and a graph its messages.
    outputs = {key: item for key, item in outputs.items() if item not in (last.query, last.output, inputs.get(key))}
    outputs.pop("messages", None)
    last.fields = {"inputs": inputs or None, "outputs": outputs or None}
    return turns


def _with_reply(messages: list[Any], reply: str | list[Any], system: Any, findings: Findings) -> list[LoggedTurn]:
    """Add a reply to messages. A graph returns the whole conversation, of which it may have been sent only the end."""
    replies = _as_messages(reply, "assistant")
    if not (whole := turns_of(replies, Findings())):
        turns = turns_of([*messages, *replies], findings, system)
        if turns:
            # An answer alone doesn't show that no call led to it.
            turns[-1].tool_calls = turns[-1].tool_calls or None
            turns[-1].output = reply if isinstance(reply, str) else turns[-1].output
        return turns
    turns = turns_of(messages, Findings(), system)
    own = max((place for place, turn in enumerate(whole) if turns and turn.query == turns[-1].query), default=None)
    if own is None:
        # It reworded the query, and added to the history or not.
        own, whole = len(turns) - 1, [*turns[:-1], whole[-1]]
    else:
        turns_of(replies, findings)
    if not turns:
        return whole
    # What follows under the user's role is the graph's own, such as a critic's remarks.
    last, calls = whole[-1], [call for turn in whole[own:] for call in turn.tool_calls or ()]
    last.tokens = last.tokens if own == len(whole) - 1 else None
    last.query, last.tool_calls = turns[-1].query, calls or last.tool_calls
    last.system_prompt = last.system_prompt or turns[-1].system_prompt
    last.attachments = turns[-1].attachments
    return [*whole[:own], last]


def passages(value: Any) -> list[Passage] | None:
    """Read what a retriever returned. None if its shape is unknown."""
    value = decoded(value)
    if isinstance(value, dict):
        keys = (*_PASSAGES, "output", "results", "result")
        return next((passages(value[key]) for key in keys if key in value), None)
    items = [value] if isinstance(value, str) and value else value
    if not isinstance(items, list):
        return None
    found = [passage for item in items if (passage := _passage(item))]
    return found if len(found) == len(items) else None


def _passage(item: Any) -> Passage | None:
    if not isinstance(item, dict):
        return Passage(text=item) if isinstance(item, str) else None
    given = item.get("kwargs") or item.get("node") or item
    given = (given["metadata"] if isinstance(given.get("metadata"), dict) else {}) | given
    scores = (item.get("score"), given.get("score"), given.get("relevance_score"))
    text = next((given[key] for key in ("page_content", "pageContent", "content", "text") if key in given), None)
    source = next((given[key] for key in SOURCE_KEYS if given.get(key)), None)
    score = next((each for each in scores if isinstance(each, int | float) and abs(each) < float("inf")), None)
    names = {"source": cell_text(source) or None, "id": cell_text(recorded.passage_id(given)) or None}
    return Passage(text=text, score=score, **names) if isinstance(text, str) else None


def example_entry(given: Any, expected: Any, metadata: Any, findings: Findings) -> Entry:
    """Read a dataset's item as a test. What stands beside its query and its reference becomes columns."""
    turns = [] if is_blank(given) else exchange(given, None, findings)
    if not turns:
        return Entry(findings.line, [])
    last = turns[-1]
    fields = spread("metadata", decoded(metadata)) | spread("inputs", last.fields.pop("inputs"))
    if not is_blank(expected):
        # A list of texts is the accepted answers.
        listed = isinstance(value := decoded(expected), list) and all(isinstance(each, str) for each in value)
        found = Payload(cell_text(value), {}) if listed else _or_whole(find_answer(value), value, findings, asked=False)
        wanted = _with_reply(_as_messages(last.query, "user"), found.said, None, findings)[-1]
        last.reference = wanted.output
        calls = [{"name": call.name, "arguments": call.arguments} for call in wanted.tool_calls or ()]
        beside = spread("outputs", found.rest) | ({"calls": calls} if calls else {})
        last.fields = {key if key.startswith("expected") else f"expected_{key}": item for key, item in beside.items()}
    for turn in turns:
        if turn.output is not None:
            findings.note("earlier_turns", _EARLIER)
            turn.fields["earlier_reply"] = turn.output
        turn.output = turn.tool_calls = turn.tokens = None
    return Entry(findings.line, turns, fields=fields)
