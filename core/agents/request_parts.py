"""The fields of an `http` agent's request, wherever they stand, and guesses at what each is for."""

import re
from collections.abc import Collection, Mapping
from typing import Any, Literal
from urllib.parse import parse_qsl, quote, urlencode

from core.agents import paths
from core.agents.connection import Connection, read_connection
from core.agents.outputs import HEADER

SESSION_NAME = re.compile(
    r"(.*(session|conversation|thread|dialog(ue)?|会话|对话)|(.*[-_])?(chat|convo?|sess))[-_]?(uu)?id"
    r"|(x-)?(sid|session|conversation|thread)",
    re.IGNORECASE,
)
SYSTEM_PROMPT_NAME = re.compile(r"sys(tem)?_?prompt|system(_?message)?|instructions?", re.IGNORECASE)

#: In /threads/ID, the word before tells that it is a session's id.
_SESSIONS = re.compile(r"(session|conversation|thread)s?", re.IGNORECASE)
_LIKE_AN_ID = re.compile(r"(?!v\d).*\d|[{<:$]")
_MARKED = {
    "model": re.compile(r"(llm_?)?model(_?(name|id))?|llm", re.IGNORECASE),
    "prompt": re.compile(f"prompt|{SYSTEM_PROMPT_NAME.pattern}", re.IGNORECASE),
}


def parts_of(connection: Connection) -> dict[str, Any]:
    """Return the request as one piece of JSON. Of the URL's path it has only what may be a session's id."""
    address, _mark, query = connection.url.partition("?")
    segments = address.split("/")
    return {
        "body": connection.body,
        "query": dict(parse_qsl(query, True)),
        "header": connection.headers,
        "path": {segments[at - 1]: segments[at] for at in _id_segments(segments)},
    }


def with_parts(connection: Connection, parts: Mapping[str, Any]) -> dict[str, Any]:
    """Return the connection's settings, with these parts as its request."""
    address, mark, query = connection.url.partition("?")
    segments = address.split("/")
    for at in _id_segments(segments):
        segments[at] = parts["path"][segments[at - 1]]
    if parts["query"] != parts_of(connection)["query"]:
        query = urlencode(parts["query"], quote_via=quote, safe="{}")
    request = {"url": "/".join(segments) + mark + query, "headers": parts["header"], "body": parts["body"]}
    return connection.model_dump() | request


def request_fields(connection: Connection) -> dict[str, Any]:
    """Return each single value of the request, by a label such as `$.message`, `?q` or `header:X-Session-Id`."""
    parts = parts_of(connection)
    return {label: paths.at(parts, place) for label, place in _places(parts).items()}


def with_variable(
    connection: Connection, variable: Literal["query", "session"], labels: Collection[str], original: Mapping[str, Any]
) -> Connection:
    """Move a variable into these fields. Those that it leaves get their `original` values back."""
    parts, written = parts_of(connection), "{{" + variable + "}}"
    places = _places(parts)
    for label, place in places.items():
        if label in labels or paths.at(parts, place) == written:
            parts = paths.replaced(parts, place, written if label in labels else original.get(label, ""))
    marks = {name: path for name, path in connection.marks if path and path not in labels}
    marks["parameters"] = [path for path in connection.marks.parameters if path not in labels]
    settings = with_parts(connection, parts) | {"model": None, "prompt": None}
    settings["marks"] = guess_marks(parts["body"]) | marks
    if variable == "session":
        settings |= guess_session({places[label]: original.get(label) for label in labels}, settings["output"] or {})
    return read_connection(settings)


def session_names(connection: Connection) -> list[str]:
    """List the names of the fields that hold `{{session}}`."""
    return [str(place[-1]) for place, value in paths.walk(parts_of(connection)) if value == "{{session}}"]


def session_path(connection: Connection) -> str:
    """Guess the path to the session id before a reply has been seen, from the name that the request has for it."""
    found = (place for place, value in paths.walk(parts_of(connection)) if value == "{{session}}")
    return next((_in_reply(place) for place in found if place[0] != "path"), "")


def guess_session(examples: Mapping[paths.Place, Any], output: Mapping[str, Any]) -> dict[str, Any]:
    """Guess the settings that say who makes the session id, from the values that its fields had in a command."""
    for place, value in examples.items():
        # Services hand out an id that starts empty or is a number, and most of those that they call a conversation's.
        if place[0] != "path" and (not value or isinstance(value, int) or "conv" in str(place[-1]).lower()):
            first = value if value == "" or (type(value) is int and value <= 0) else None
            return {"output": {**output, "session": _in_reply(place)}, "first_session": first}
    return {"output": {**output, "session": ""}, "first_session": None}


def guess_marks(body: Any) -> dict[str, str]:
    """Guess which fields hold the model and the system prompt, so that a task can compare others."""
    marks: dict[str, str] = {}
    for place, value in paths.walk(body):
        if place and isinstance(value, str) and "{{" not in value:
            for mark, names in _MARKED.items():
                if names.fullmatch("system" if is_system_message(body, place) else str(place[-1])):
                    marks.setdefault(mark, paths.spelled(place))
    return marks


def is_system_message(data: Any, place: paths.Place) -> bool:
    return place[-1] == "content" and paths.at(data, (*place[:-1], "role")) in ("system", "developer")


def _id_segments(segments: list[str]) -> list[int]:
    after_the_word = (at for at in range(4, len(segments)) if _SESSIONS.fullmatch(segments[at - 1]))
    return [at for at in after_the_word if _LIKE_AN_ID.match(segments[at])]


def _places(parts: Mapping[str, Any]) -> dict[str, paths.Place]:
    leaves = (place for place, value in paths.walk(parts) if len(place) > 1 and not isinstance(value, dict | list))
    spellings = {"query": "?{}", "header": HEADER + "{}", "path": "/{}/…"}
    return {
        paths.spelled(place[1:]) if place[0] == "body" else spellings[str(place[0])].format(place[1]): place
        for place in leaves
    }


def _in_reply(place: paths.Place) -> str:
    if place[0] == "header":
        return f"{HEADER}{place[1]}"
    return "$.." + paths.spelled(place[-1:])[1:].removeprefix(".")
