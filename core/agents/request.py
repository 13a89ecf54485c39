"""Turns a question into a request. Values go into parsed JSON, so no quote or line break can change its shape."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any
from urllib.parse import parse_qsl, quote, urlencode, urlsplit
from uuid import uuid4

from yarl import URL

from core import attachments, placeholders
from core.agents.carrier import in_messages
from core.agents.connection import FORM, Connection
from core.agents.hook import Hook
from core.agents.multipart import MULTIPART, as_multipart
from core.agents.preset import Preset
from core.agents.presets import PRESETS, a2a
from core.agents.variables import ATTACHMENTS
from core.answers import Attachment, Question
from core.llm.addresses import origin
from core.llm.exchange import Request
from core.llm.frames import parsed
from core.text import json_text

#: A session id or setup's output that isn't known yet, or a key that wasn't given. Its field is left out.
_UNSET: Any = object()
_CONTROL = re.compile(r"[\x00-\x1f\x7f\x85\u2028\u2029]+")

Values = Mapping[str, Any]


class _Template:
    """A request with variables in it, compiled once."""

    def __init__(self, method: str, url: str, headers: Mapping[str, str], body: Any, preset: Preset) -> None:
        parts = urlsplit(url.strip())
        self._method, self._origin = method, str(URL(f"{parts.scheme}://{parts.netloc}"))
        self.path = _with_path(parts.path, preset.path)
        self._query = [*parse_qsl(parts.query, keep_blank_values=True), *preset.query.items()]
        self._headers = dict(headers)
        self._body = None if body is None else _compiled(body)
        given_type = next((value for name, value in self._headers.items() if name.lower() == "content-type"), None)
        self._as_form = FORM in (given_type or "") and isinstance(body, dict)
        self._as_parts = MULTIPART in (given_type or "") and isinstance(body, dict)
        #: The fields of a multipart form that may hold files.
        self._file_fields = (
            [name for name, item in body.items() if _lone_variable(item) == ATTACHMENTS] if self._as_parts else []
        )
        self._as_text = isinstance(body, str) and "json" not in (given_type or "")
        if body is not None and not given_type:
            self._headers["Content-Type"] = "text/plain; charset=utf-8" if self._as_text else "application/json"

    @property
    def address(self) -> str:
        return self._origin + self.path

    def filled(self, values: Values, files: Sequence[Attachment] | None = None) -> Request:
        """Fill in the request. `files` are what the built-in `{{attachments}}` stands for in a multipart form."""
        path = placeholders.fill(self.path, lambda name: quote(_text(values, name), safe="", errors="replace"))
        url = self._origin + quote(path, safe="/%:@!$&'()*+,;=")
        pairs = [(name, _filled(value, values)) for name, value in self._query if not _is_unset(value, values)]
        if pairs:
            url += "?" + urlencode(pairs, quote_via=quote, errors="replace")
        headers = {
            name: _CONTROL.sub(" ", _filled(value, values)).strip()
            for name, value in self._headers.items()
            if all(values.get(variable) is not _UNSET for variable in placeholders.variables(value))
        }
        request = Request(self._method, URL(url, encoded=True), headers)
        if not (self._as_parts and self._body):
            return replace(request, body=self._body_text(values))
        fields: list[tuple[str, str | Attachment]] = []
        for name, value in self._body(values).items():
            own = files if files is not None and name in self._file_fields else [_as_text(value)]
            fields += [(name, each) for each in own]
        return as_multipart(request, fields)

    def _body_text(self, values: Values) -> str | None:
        if self._body is None:
            return None
        body = self._body(values)
        if self._as_form:
            return urlencode({name: _as_text(value) for name, value in body.items()}, errors="replace")
        return _as_text(body) if self._as_text else json_text(body)


class Sender(_Template):
    """Builds the requests that put a query to an agent."""

    def __init__(self, connection: Connection, keys: Mapping[str, str]) -> None:
        headers, body = connection.header_templates, connection.body_template
        super().__init__(connection.method, connection.url, headers, body, connection.service)
        self._connection, self._keys = connection, _keys_for(connection.url, connection, keys)
        self.server_names_session = any("session" in rule.take for rule in connection.rules)

    def request(self, question: Question) -> Request:
        values = _values(self._connection, question) | self._keys
        if self.server_names_session:
            known = (question.server_session, self._connection.first_session, _UNSET)
            values["session"] = next(session for session in known if session is not None)
        if self._connection.service.body or not question.all_attachments:
            return self.filled(values, () if self._connection.names_attachments else None)
        history = chat_history(question, attachments.sent)
        if self._connection.names_attachments:
            values[ATTACHMENTS] = list(map(attachments.sent, question.attachments))
            values["messages"][:-1] = values["history"] = history
        else:
            in_messages("messages")(values, question, {})
        files = question.attachments if self._connection.names_attachments else None
        return replace(self.filled(values, files), attachments=question.all_attachments)

    def session(self, question: Question) -> str | int | None:
        """Return the id that the request holds for its conversation, if it holds one."""
        if not self._connection.sends_session:
            return None
        return question.server_session if self.server_names_session else question.session


class HookSender(_Template):
    """Builds a hook's requests."""

    def __init__(self, connection: Connection, hook: Hook, keys: Mapping[str, str]) -> None:
        headers = connection.hook_headers(hook)
        super().__init__(hook.method, hook.url, headers, hook.body, PRESETS["http"])
        self._connection, self._constants = connection, _keys_for(hook.url, connection, keys)
        # In Debug, setup is tried before the outputs that the agent's headers name have been picked.
        self._constants |= dict.fromkeys(connection.unknown_variables, _UNSET)
        self._whole_body = _lone_variable(hook.body)
        self._as_json = _Template(hook.method, hook.url, headers, {}, PRESETS["http"])

    def request(self, question: Question) -> Request:
        values = _values(self._connection, question) | self._constants
        if ATTACHMENTS not in self._connection.declared:
            values[ATTACHMENTS] = list(map(attachments.sent, question.attachments))
        if question.server_session is not None:
            values["session"] = a2a.context_of(question.server_session) or values["session"]
        if question.history:
            values["messages"] = values["history"]
        # A cell that is the whole body, and holds JSON, is sent as that JSON.
        whole = _text(values, self._whole_body) if self._whole_body else ""
        if isinstance(parsed(whole), dict | list):
            return replace(self._as_json.filled(values), body=whole, attachments=tuple(question.attachments))
        files = None if ATTACHMENTS in self._connection.declared else question.attachments
        return replace(self.filled(values, files), attachments=tuple(question.attachments))


def _keys_for(url: str, connection: Connection, keys: Mapping[str, str]) -> dict[str, Any]:
    """Return the keys that belong to a URL's host."""
    names = (name for name, home in connection.key_urls.items() if origin(home) == origin(url))
    return {name: keys.get(name, "").strip() or _UNSET for name in names}


def chat_history(question: Question, sent: Callable[[Attachment], Any] | None = None) -> list[dict[str, Any]]:
    """List the earlier messages. With `sent`, one that had attachments lists them beside its text."""
    messages: list[dict[str, Any]] = []
    for turn, attached in zip(question.history, question.attachments_by_turn, strict=False):
        files = {ATTACHMENTS: list(map(sent, attached))} if sent and attached else {}
        messages += [{"role": "user", "content": turn.query, **files}, {"role": "assistant", "content": turn.output}]
    return messages


def _values(connection: Connection, question: Question) -> dict[str, Any]:
    history, ours = chat_history(question), question.session or str(uuid4())
    return {
        ATTACHMENTS: [],
        **{name: question.inputs.get(name) or "" for name in connection.inputs},
        **{name: question.variables.get(name, _UNSET) for name in connection.setup_outputs},
        "query": question.query,
        "input": question.query,
        "history": history,
        "messages": [*history, {"role": "user", "content": question.query}],
        "session": ours,
        "visitor": ours,
        "uuid": str(uuid4()),
    }


def _with_path(given: str, wanted: str) -> str:
    """Complete a path with the preset's, since people give a service's host, its base URL or the whole address."""
    if not wanted:
        return given or "/"
    have, want = given.rstrip("/").split("/"), wanted.split("/")[1:]
    if have[-1] == want[-1]:
        return "/".join(have)
    shared = next(size for size in range(len(want), -1, -1) if not size or have[-size:] == want[:size])
    if not shared and have[-1] in want:
        shared = want.index(have[-1]) + 1
    return "/".join(have + want[shared:])


def _compiled(template: Any) -> Callable[[Values], Any]:
    if isinstance(template, dict):
        fields = {name: _compiled(item) for name, item in template.items()}
        return lambda values: {name: value for name, make in fields.items() if (value := make(values)) is not _UNSET}
    if isinstance(template, list):
        items = [(_compiled(item), _lone_variable(item) in ("messages", "history")) for item in template]

        def make_list(values: Values) -> list[Any]:
            made = (value for make, spread in items for value in (make(values) if spread else [make(values)]))
            return [value for value in made if value is not _UNSET]

        return make_list
    if name := _lone_variable(template):
        # A variable that stands alone keeps its type: a list of messages, or a session id that is a number.
        return lambda values: values.get(name, template)
    if isinstance(template, str) and placeholders.variables(template):
        return lambda values: _filled(template, values)
    return lambda _values: template


def _lone_variable(template: Any) -> str | None:
    found = placeholders.VARIABLE.fullmatch(template) if isinstance(template, str) else None
    return found[1] if found else None


def _is_unset(template: str, values: Values) -> bool:
    return values.get(_lone_variable(template) or "") is _UNSET


def _filled(template: str, values: Values) -> str:
    """Fill in a template's variables. A name that is no variable, as a prompt may hold, stays as typed."""
    return placeholders.VARIABLE.sub(
        lambda found: _text(values, found[1]) if found[1] in values else found[0], template
    )


def _text(values: Values, name: str) -> str:
    return _as_text(values.get(name, ""))


def _as_text(value: Any) -> str:
    """Return a value as it is sent. Unlike a reply's, a request's None is `null`."""
    return "" if value is _UNSET else value if isinstance(value, str) else json_text(value)
