"""The fields of a real reply, for people to pick from, and a first guess at what each is."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from typing import Any

from core.agents import paths, plain
from core.agents.connection import Connection
from core.agents.hook_trial import HookTrial
from core.agents.outputs import HEADER, Outputs
from core.agents.pieces import Pieces, counted, guess_pieces
from core.agents.request_parts import SESSION_NAME, parts_of, session_names, session_path
from core.agents.trial import AgentTrial
from core.agents.values import CODE_NAME, ERROR_NAME, as_text, is_error, says_it_failed
from core.agents.variables import is_free
from core.llm.frames import Frame, parsed
from core.llm.masks import MASK
from core.text import json_text

MOST_FIELDS = 200

_ANSWER_NAMES = ("answer", "reply", "output_text", "content", "text", "response", "output", "result", "delta", "token")
_ABOUT_SOMETHING_ELSE = re.compile(r"reason|think|thought|source|doc|context|referen|passage|tool|error|debug|history")
_ENDINGS = re.compile(r"\[DONE\]|\[END\]|.*(done|end|finish|finished|complete|completed|stop)", re.IGNORECASE)
#: What a service calls the session of all who named none.
_SHARED_ID = re.compile(r"|0|null|none|default.*|anonymous", re.IGNORECASE)
_USUAL_HEADER = re.compile(r"content-(type|length|encoding)|date|server|connection|transfer-encoding|vary|cache-.*")
_OTHERS = {
    "context": re.compile(r"contexts?|passages|sources|documents|docs|references|chunks|retriever_resources"),
    "tool_calls": re.compile(r"tool_?calls", re.IGNORECASE),
    "tokens": re.compile(r"(token_)?usage|total_tokens"),
    "reasoning": re.compile(r"reasoning(_content)?|thinking"),
}


@dataclass(frozen=True)
class ReplyField:
    #: Empty for a reply that is plain text.
    path: str
    name: str
    #: What it holds, with a stream's pieces put together.
    sample: str
    is_text: bool
    #: The event that holds it, where other events use the same path.
    event: str = ""
    pieces: Pieces = "append"

    @property
    def as_answer(self) -> dict[str, str]:
        return {"answer": self.path, "event": self.event, "pieces": self.pieces}


def reply_fields(trial: AgentTrial) -> list[ReplyField]:
    """List the fields of a reply, the likeliest answer first."""
    seen: dict[paths.Place, list[tuple[str, Any]]] = defaultdict(list)
    for frame in trial.frames:
        for place, value in paths.walk(frame.data):
            # An error field is null in a good reply, and must still be there to pick.
            is_field = place and (value is not None or ERROR_NAME.fullmatch(str(place[-1])))
            if is_field and (place in seen or len(seen) < 20 * MOST_FIELDS):
                seen[place].append((_event(frame), value))
    texts = _text_frames(trial)
    for frame, piece in zip(texts, plain.plain_pieces(texts), strict=False):
        seen[()].append((frame.event, piece))
    is_stream = any(frame.form != "whole" for frame in trial.frames)
    fields = [
        _field(place, event, values, is_stream)
        for place, found in seen.items()
        for event, values in _by_event(found).items()
    ]
    return sorted(fields, key=lambda field: _unlikeness(field, trial.question.query))[:MOST_FIELDS]


def header_fields(trial: AgentTrial) -> list[ReplyField]:
    return [ReplyField(HEADER + name, name, value, True) for name, value in trial.headers.items()]


def setup_fields(trial: HookTrial) -> list[ReplyField]:
    """List the values and headers of setup's reply, ids and tokens first. Each has a name that suits a variable."""
    if trial.reply is None:
        return []
    leaves = ((place, value) for place, value in paths.walk(trial.reply.data) if not isinstance(value, dict | list))
    fields = [
        ReplyField(paths.spelled(place), _variable_name(place), as_text(value), isinstance(value, str))
        for place, value in islice(leaves, MOST_FIELDS)
        if value not in (None, "")
    ]
    fields.sort(key=lambda field: not (MASK in field.sample or field.name.lower().endswith("id")))
    headers = trial.exchange["reply"].get("headers", {}).items()
    return fields + [
        ReplyField(HEADER + name, _variable_name((name.removeprefix("x-"),)), value, True)
        for name, value in headers
        if not _USUAL_HEADER.fullmatch(name)
    ]


def _variable_name(place: paths.Place) -> str:
    name = next((re.sub(r"\W+", "_", part) for part in reversed(place) if isinstance(part, str)), "reply")
    return name if is_free(name) else f"setup_{name}"


def session_ids(trial: AgentTrial) -> list[ReplyField]:
    """List a reply's fields and headers that seem to hold its session id, those named as in the request first."""
    asked = {_bare(name) for name in session_names(trial.connection)} if trial.connection else set()
    found = [
        field
        for field in (*reply_fields(trial), *header_fields(trial))
        if (_bare(field.name) in asked or SESSION_NAME.fullmatch(field.name))
        and (field.is_text or field.sample.isdecimal())
        and not _SHARED_ID.fullmatch(field.sample)
    ]
    return sorted(found, key=lambda field: _bare(field.name) not in asked)


def settled_pieces(trial: AgentTrial, output: Outputs) -> Pieces:
    """Decide from this reply whether a stream's frames append or replace, where an earlier one left that open."""
    same = (field for field in reply_fields(trial) if (field.path, field.event) == (output.answer, output.event))
    is_open = output.pieces == "auto" and any(frame.form != "whole" for frame in trial.frames)
    return next((field.pieces for field in same), output.pieces) if is_open else output.pieces


def is_good_reply(trial: AgentTrial) -> bool:
    """Say whether a reply came that shows no sign of an error, so that paths can be guessed from it."""
    if not trial.frames or any(says_it_failed(frame.data) or _event(frame) == "error" for frame in trial.frames):
        return False
    # Services differ in which code means success, so another one than 0 or 200 counts only without an answer.
    fields = reply_fields(trial)
    has_code = any(CODE_NAME.fullmatch(field.path[2:]) and is_error(field.sample) for field in fields)
    has_answer = any(field.is_text and field.sample and field.name.lower() in ("", *_ANSWER_NAMES) for field in fields)
    return has_answer or not has_code


def suggested(trial: AgentTrial, connection: Connection) -> Outputs:
    """Return the connection's output fields, with guesses in the empty ones. Nothing is guessed from an error."""
    fields, output = reply_fields(trial), connection.output
    if not fields or not fields[0].is_text or not is_good_reply(trial):
        return output
    guesses = {} if output.answer else fields[0].as_answer
    quoted = (frame.form == "events" and plain.is_json_string(frame) for frame in _text_frames(trial))
    if not output.answer and not fields[0].path and all(quoted):
        guesses["answer"] = "$"
    guesses["error"] = output.error or _error_path(fields)
    for name, pattern in _OTHERS.items():
        named = [field for field in reversed(fields) if pattern.fullmatch(field.name)]
        # A usage object holds the input and output tokens as well as the total.
        path = next((field.path for field in named if field.name.endswith("usage")), named[0].path if named else "")
        guesses[name] = getattr(output, name) or path
    if guesses.get("pieces") == "replace" and any(
        field.path == guesses["reasoning"] and field.pieces == "append" for field in fields if field.path
    ):
        # The last frame repeats the answer, but not the reasoning.
        guesses["pieces"] = "auto"
    if "session" in connection.variables and (
        output.session in ("", session_path(connection)) or output.session[:3] == "$.."
    ):
        ids = session_ids(trial)
        # A path of the URL can't wait for the agent's id.
        in_path = "{{session}}" in parts_of(connection)["path"].values()
        is_ours = in_path or any(field.sample == trial.question.session for field in ids)
        guesses["session"] = ids[0].path if ids and not is_ours else ""
    guesses["end"] = output.end or _ending(trial.frames[-1])
    return Outputs.model_validate(output.model_dump() | guesses)


def _error_path(fields: list[ReplyField]) -> str:
    """Find the field beside or above the answer that says in this reply that all is well, codes before messages."""
    answer = fields[0]
    found = (
        field
        for field in fields
        if (ERROR_NAME.fullmatch(field.name) or (CODE_NAME.fullmatch(field.name) and field.sample in ("0", "200")))
        and not is_error(parsed(field.sample))
        and answer.path.startswith(field.path.removesuffix(field.name))
        and field.event in ("", answer.event)
    )
    ranked = sorted(found, key=lambda field: (field.name.lower().endswith(("msg", "message")), field.name != "error"))
    return ranked[0].path if ranked else ""


def _text_frames(trial: AgentTrial) -> list[Frame]:
    """List the frames of a reply in plain text. It has none if it is all JSON objects and lists."""
    frames = plain.text_frames([frame for frame in trial.frames if not _is_marker(frame)], "")
    return [] if all(isinstance(frame.data, dict | list) for frame in frames) else frames


def _bare(name: str) -> str:
    return re.sub(r"^x-|[-_]", "", name.lower())


def _by_event(found: list[tuple[str, Any]]) -> dict[str, list[Any]]:
    """Group a field's values by event. The empty name holds all of them, as a path alone would read them."""
    events: dict[str, list[Any]] = defaultdict(list)
    for event, value in found:
        events[event].append(value)
    everything = {"": [value for _event, value in found]}
    return everything if len(events) == 1 else events | everything if "" in events else events


def _field(place: paths.Place, event: str, values: list[Any], is_stream: bool) -> ReplyField:
    path, name = paths.spelled(place) if place else "", next((p for p in reversed(place) if isinstance(p, str)), "")
    if place and isinstance(place[-1], int) and not isinstance(values[0], str):
        name = ""
    if not all(isinstance(value, str) for value in values):
        return ReplyField(path, name, json_text(values[-1])[:200], False, event)
    pieces = guess_pieces(values) if is_stream else "append"
    return ReplyField(path, name, "".join(counted(values, pieces)), True, event, pieces)


def _unlikeness(field: ReplyField, query: str) -> tuple[bool, bool, int, int]:
    name = field.name.lower()
    elsewhere = bool(_ABOUT_SOMETHING_ELSE.search(f"{field.path} {field.event}".lower())) or field.sample == query
    rank = 0 if name in _ANSWER_NAMES[:3] or not field.path else 1 if name in _ANSWER_NAMES else 2
    if SESSION_NAME.fullmatch(name) or re.fullmatch(r"(.*_)?id|type|event|status|model|object|role", name):
        rank = 3
    return not (field.is_text and field.sample), elsewhere, rank, -len(field.sample)


def _event(frame: Frame) -> str:
    if frame.form == "whole":
        return ""
    named = (paths.at(frame.data, (field,)) for field in ("event", "type"))
    return next((name for name in named if isinstance(name, str)), frame.event)


def _is_marker(frame: Frame) -> bool:
    return frame.form != "whole" and (frame.text in ("[DONE]", "[END]") or bool(_ENDINGS.fullmatch(frame.event)))


def _ending(last: Frame) -> str:
    if last.form == "whole":
        return ""
    if _ENDINGS.fullmatch(event := _event(last)):
        return event
    if last.text in ("[DONE]", "[END]"):
        return last.text
    flags = (place for place, value in paths.walk(last.data) if place and value is True)
    return next((paths.spelled(place) for place in flags if re.search("done|final|finish|end", str(place[-1]))), "")
