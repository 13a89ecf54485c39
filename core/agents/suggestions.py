"""The fields of a real reply, for people to pick from, and a first guess at what each is."""

import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Literal

from core.agents import paths, plain
from core.agents.connection import Connection
from core.agents.curl import SESSION_NAME
from core.agents.outputs import Outputs
from core.agents.trial import Trial
from core.agents.values import CODE_NAME, ERROR_NAME, is_error, says_it_failed
from core.llm.frames import Frame, parsed
from core.llm.transport import json_text

MOST_FIELDS = 200

_ANSWER_NAMES = ("answer", "reply", "output_text", "content", "text", "response", "output", "result", "delta", "token")
_ABOUT_SOMETHING_ELSE = re.compile(r"reason|think|thought|source|doc|context|referen|passage|tool|error|debug|history")
_ENDINGS = re.compile(r"\[DONE\]|\[END\]|.*(done|end|finish|finished|complete|completed|stop)", re.IGNORECASE)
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
    pieces: Literal["append", "replace"] = "append"

    @property
    def as_answer(self) -> dict[str, str]:
        return {"answer": self.path, "event": self.event, "pieces": self.pieces}


def reply_fields(trial: Trial) -> list[ReplyField]:
    """The likeliest answer first."""
    seen: dict[paths.Place, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    for frame in trial.frames:
        for place, value in paths.walk(frame.data):
            # An error field is null in a good reply, and must still be there to pick.
            is_field = place and (value is not None or ERROR_NAME.fullmatch(str(place[-1])))
            if is_field and (place in seen or len(seen) < 20 * MOST_FIELDS):
                seen[place][_event(frame)].append(value)
    texts = _text_frames(trial)
    for frame, piece in zip(texts, plain.plain_pieces(texts), strict=False):
        seen[()][frame.event].append(piece)
    fields = [
        _field(place, event if len(events) > 1 else "", values)
        for place, events in seen.items()
        for event, values in events.items()
    ]
    return sorted(fields, key=lambda field: _unlikeness(field, trial.question.query))[:MOST_FIELDS]


def is_good_reply(trial: Trial) -> bool:
    """Whether a reply came that shows no sign of an error, so that paths can be guessed from it."""
    if not trial.frames or any(says_it_failed(frame.data) or _event(frame) == "error" for frame in trial.frames):
        return False
    # Services differ in which code means success, so another one than 0 or 200 counts only without an answer.
    fields = reply_fields(trial)
    has_code = any(CODE_NAME.fullmatch(field.path[2:]) and is_error(field.sample) for field in fields)
    has_answer = any(field.is_text and field.sample and field.name.lower() in ("", *_ANSWER_NAMES) for field in fields)
    return has_answer or not has_code


def suggested(trial: Trial, connection: Connection) -> Outputs:
    """The connection's output fields, with guesses in the empty ones. Nothing is guessed from an error."""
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
    if "session" in connection.variables and (not output.session or output.session.startswith("$..")):
        ids = (field for field in fields if SESSION_NAME.fullmatch(field.name))
        guesses["session"] = next((field.path for field in ids if field.sample != trial.question.session), "")
    guesses["end"] = output.end or _ending(trial.frames[-1])
    return Outputs.model_validate(output.model_dump() | guesses)


def _error_path(fields: list[ReplyField]) -> str:
    """The field beside or above the answer that says, in this reply, that all is well. Codes go before messages."""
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


def _text_frames(trial: Trial) -> list[Frame]:
    """The frames of a reply in plain text. It has none if it is all JSON objects and lists."""
    frames = plain.text_frames([frame for frame in trial.frames if not _is_marker(frame)], "")
    return [] if all(isinstance(frame.data, dict | list) for frame in frames) else frames


def _field(place: paths.Place, event: str, values: list[Any]) -> ReplyField:
    path, name = paths.spelled(place) if place else "", next((p for p in reversed(place) if isinstance(p, str)), "")
    if place and isinstance(place[-1], int) and not isinstance(values[0], str):
        name = ""
    if not all(isinstance(value, str) for value in values):
        return ReplyField(path, name, json_text(values[-1])[:200], False, event)
    texts = [text for text in values if text] or [""]
    if len(texts) > 1 and all(later.startswith(earlier) for earlier, later in pairwise(texts)):
        return ReplyField(path, name, texts[-1], True, event, "replace")
    return ReplyField(path, name, "".join(texts), True, event)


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
