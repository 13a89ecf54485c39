"""How to call an agent, as a version or a task holds it. It never holds a key."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, JsonValue, model_validator

from core.agents import paths
from core.agents.hook import HOOK_NAMES, HiddenFunction, Hook, HookName, check_headers, check_hook_fields
from core.agents.outputs import Outputs
from core.agents.preset import Preset
from core.agents.presets import PRESETS
from core.agents.rules import OutputRule
from core.agents.tool_errors import check_tool_error
from core.agents.variables import ATTACHMENTS, is_free, unknown_among, variables_in
from core.answers import Attachment
from core.errors import AssayError, validated
from core.hosts import Function
from core.llm.addresses import origin, parse_url
from core.llm.endpoint import KEY_VARIABLE, MAIN_KEY
from core.translations import msg

FORM = "application/x-www-form-urlencoded"
SETTING_NAMES = {"model": msg("the model"), "prompt": msg("the system prompt"), "parameters": msg("the parameters")}


class Spec(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True):
    """The base of a connection's parts."""


class Ability(Spec):
    name: str
    description: str = ""


class Profile(Spec):
    """What the agent is for. It is never sent to the agent: the generator writes cases from it."""

    prompt: str = ""
    tools: tuple[Ability, ...] = ()
    skills: tuple[Ability, ...] = ()
    sub_agents: tuple[Ability, ...] = ()


class Marks(Spec):
    """Paths to the fields of an `http` agent's body that a task may override."""

    model: str = ""
    prompt: str = ""
    parameters: tuple[str, ...] = ()


class Override(Spec):
    model: str | None = None
    prompt: str | None = None
    parameters: dict[str, JsonValue] = {}


class Connection(Spec):
    preset: str = "http"
    url: str
    method: Literal["POST", "GET", "PUT", "PATCH"] = "POST"
    headers: dict[str, str] = {}
    body: JsonValue = None
    inputs: tuple[str, ...] = ()
    output: Outputs = Outputs()
    #: What {{session}} is until the agent has given an id. With None, its field is left out.
    first_session: str | int | None = None
    marks: Marks = Marks()
    model: str | None = None
    prompt: str | None = None
    #: Further fields of a preset's body. For `http`, values of the marked fields, by their names.
    parameters: dict[str, JsonValue] = {}
    bot: str | None = None
    #: None leaves it to the preset.
    stream: bool | None = None
    #: The stored model whose key and limits it uses.
    model_id: int | None = None
    timeout: float | None = Field(default=None, ge=0.001)
    retries: int = Field(default=2, ge=0, le=10)
    #: Only in a task file. A stored agent's limit stands outside its versions.
    requests_per_minute: int | None = Field(default=None, ge=1)
    price_in: float | None = Field(default=None, ge=0)
    price_out: float | None = Field(default=None, ge=0)
    profile: Profile = Profile()
    setup: Hook | None = None
    state: Hook | None = None
    teardown: Hook | None = None
    #: One conversation at a time, for a backend that all share.
    serial: bool = False
    #: A regular expression. A tool call whose result it matches has failed.
    tool_error: str | None = None
    #: With the preset `python`: it is this function, and the URL means nothing.
    python: HiddenFunction = None

    @property
    def service(self) -> Preset:
        return PRESETS[self.preset]

    @property
    def whereabouts(self) -> str:
        """Return its URL, or its function's name."""
        return self.python.name if self.python else self.url

    @property
    def streams(self) -> bool:
        return self.service.streams_by_default if self.stream is None else self.stream

    @property
    def input_variables(self) -> dict[str, str]:
        return {name: "{{" + name + "}}" for name in self.inputs}

    @property
    def variables(self) -> list[str]:
        """List the variables that the user wrote into the URL, headers and body."""
        return variables_in([self.url, self.headers, self.body])

    @property
    def hooks(self) -> dict[HookName, Hook]:
        return {name: hook for name in HOOK_NAMES if (hook := getattr(self, name))}

    @property
    def functions(self) -> list[Function]:
        """List the Python functions among it and its hooks."""
        return list(filter(None, [self.python, *(hook.python for hook in self.hooks.values())]))

    @property
    def declared(self) -> tuple[str, ...]:
        """List the variables that the user named: input fields, and setup's outputs."""
        return *self.inputs, *self.setup_outputs

    @property
    def setup_outputs(self) -> tuple[str, ...]:
        return tuple(self.setup.output) if self.setup else ()

    @property
    def unknown_variables(self) -> list[str]:
        in_hooks = (name for hook in self.hooks.values() for name in hook.variables)
        return unknown_among(dict.fromkeys((*self.variables, *in_hooks)), self.declared)

    @property
    def key_names(self) -> list[str]:
        return list(self.key_urls)

    @property
    def key_urls(self) -> dict[str, str]:
        """Return, by the name of each key, a URL on the one host that it is sent to."""
        urls: dict[str, str] = {}
        requests = [(self.url, self.sent_variables), *((hook.url, hook.variables) for hook in self.hooks.values())]
        for url, names in requests:
            for name in filter(KEY_VARIABLE.fullmatch, names):
                urls.setdefault(name, url)
        return urls

    @property
    def sends_session(self) -> bool:
        if self.python:
            return self.python.takes("session")
        return not {"session", "visitor"}.isdisjoint(self.sent_variables)

    @property
    def holds_session(self) -> bool:
        """Say whether the agent keeps the history, so that an interrupted conversation must start again."""
        return self.sends_session or not set(self.setup_outputs).isdisjoint(self.sent_variables)

    @property
    def sent_variables(self) -> list[str]:
        """List the variables of the request that holds the query, with the preset's."""
        service = self.service
        return variables_in([self.url, service.path, dict(service.query), self.header_templates, self.body_template])

    @property
    def resends_history(self) -> bool:
        return not {"messages", "history"}.isdisjoint(variables_in([self.url, self.headers, self.body_template]))

    @property
    def names_attachments(self) -> bool:
        """Say whether its body has the built-in `{{attachments}}`."""
        return ATTACHMENTS in variables_in(self.body) and ATTACHMENTS not in self.declared

    def carries(self, attachment: Attachment) -> bool:
        if function := self.python:
            return function.takes(ATTACHMENTS) or "messages" in (*function.required, *function.optional)
        if self.service.body:
            # A host says for itself whether its function takes them.
            return self.service.is_function or bool((carrier := self.service.carrier) and carrier.takes(attachment))
        if any(name.lower() == "content-type" and FORM in value for name, value in self.headers.items()):
            return False
        return self.names_attachments or "messages" in variables_in(self.body)

    def check_carries(self, attached: Iterable[Attachment]) -> None:
        """Refuse attachments that its request has no place for."""
        if (refused := next((each for each in attached if not self.carries(each)), None)) is None:
            return
        if self.python:
            advice = msg("Give the function a parameter named attachments.")
        elif self.service.body:
            advice = msg("{service} has no place for a file like it.", service=self.service.name)
        else:
            advice = msg("Put {variable} into its body, as JSON or as a multipart form.", variable="{{attachments}}")
        problem = msg("The agent can't be sent the attachment “{name}”. {advice}", name=refused.name, advice=advice)
        raise AssayError("attachments_not_carried", problem)

    @property
    def rules(self) -> tuple[OutputRule, ...]:
        return self.output.rules(self.service)

    @property
    def reports(self) -> tuple[str, ...]:
        """List the outputs that the agent gives beyond the answer."""
        if self.service.is_function:
            return "context", "tool_calls", "tokens"
        names = {"passage.text": "context", "tool.name": "tool_calls", "tokens": "tokens", "tokens_in": "tokens"}
        slots = [slot for rule in self.rules if self.streams or rule.only != "streamed" for slot in rule.take]
        service = self.service
        slots += ["passage.text"] * bool(service.read_passages)
        slots += ["tool.name"] * bool(service.read_tools and (self.streams or not service.tools_need_stream))
        known = dict.fromkeys(name for slot, name in names.items() if slot in slots)
        return (*known, *(slot.removeprefix("field.") for slot in slots if slot.startswith("field.")))

    @property
    def overridable(self) -> tuple[str, ...]:
        return self.service.overridable or tuple(name for name in SETTING_NAMES if getattr(self.marks, name))

    @property
    def marked_parameters(self) -> dict[str, paths.Place]:
        places = (paths.place_of(path, self.body) for path in self.marks.parameters)
        return {str(place[-1]): place for place in places if place}

    @property
    def header_templates(self) -> dict[str, str]:
        if self.python:
            return {}
        own = {name.lower() for name in self.headers}
        return {name: value for name, value in self.service.headers.items() if name.lower() not in own} | self.headers

    @property
    def body_template(self) -> Any:
        if self.service.body:
            return _merged({**self.service.defaults, **self.parameters}, self.service.body(self))
        body = self.body
        for path, value in ((self.marks.model, self.model), (self.marks.prompt, self.prompt)):
            if path and value is not None and (place := paths.place_of(path, body)):
                body = paths.replaced(body, place, value)
        for name, parameter in self.parameters.items():
            body = paths.replaced(body, self.marked_parameters[name], parameter)
        return body

    def hook_headers(self, hook: Hook) -> dict[str, str]:
        """Return a hook's headers. On the agent's host they add to the agent's, but for those about one request."""
        shared = self.header_templates if origin(hook.url) == origin(self.url) else {}
        own = {*map(str.lower, hook.headers), "content-type", "accept", "idempotency-key"}
        return {name: value for name, value in shared.items() if name.lower() not in own} | hook.headers

    def lacking(self, name: HookName, variables: Mapping[str, Any]) -> list[str]:
        """List the outputs of setup that a later hook uses, and that aren't among these variables."""
        hook = self.hooks[name]
        used = variables_in([hook.url, self.hook_headers(hook), hook.body])
        return [output for output in used if output in self.setup_outputs and output not in variables]

    @model_validator(mode="before")
    @classmethod
    def _read_marked_fields(cls, given: Any) -> Any:
        """Take an `http` agent's model and prompt from the marked fields of its body."""
        if isinstance(given, dict) and given.get("marks"):
            marks, given = Marks.model_validate(given["marks"]), dict(given)
            for name, path in (("model", marks.model), ("prompt", marks.prompt)):
                if path and given.get(name) is None and (place := paths.place_of(path, given.get("body"))):
                    value = paths.at(given["body"], place)
                    given[name] = value if isinstance(value, str) else None
        return given

    @model_validator(mode="after")
    def _check(self) -> Self:
        if self.preset not in PRESETS:
            unknown = msg(
                "There is no preset “{name}”. There are: {names}.", name=self.preset, names=", ".join(PRESETS)
            )
            raise AssayError("unknown_preset", unknown)
        parse_url(self.url)
        check_headers(self.headers)
        for name in self.inputs:
            if not is_free(name):
                raise AssayError("invalid_input", msg("“{name}” can't name an input field. Choose another.", name=name))
        self._check_settings()
        for path in filter(None, (self.marks.model, self.marks.prompt, *self.marks.parameters)):
            if not paths.place_of(path, self.body):
                raise AssayError("invalid_mark", msg("The body has no field {path} to override.", path=path))
        for name in () if self.service.body else self.parameters.keys() - self.marked_parameters.keys():
            raise AssayError("not_overridable", msg("“{name}” isn't marked as a parameter of this agent.", name=name))
        self._check_hooks()
        if self.tool_error:
            check_tool_error(self.tool_error)
        return self

    def _check_hooks(self) -> None:
        if not self.hooks:
            return
        # A stored model's key is the main one, whether or not the request names it.
        urls = self.key_urls | ({} if self.model_id is None else {MAIN_KEY: self.url})
        for name, hook in self.hooks.items():
            check_hook_fields(name, hook, self.inputs)
            for key in filter(KEY_VARIABLE.fullmatch, hook.variables):
                if origin(urls[key]) != origin(hook.url):
                    elsewhere = msg(
                        "{hook}: {key} is the key for {host} alone. Give this host its own, such as {other}.",
                        hook=HOOK_NAMES[name],
                        key="{{" + key + "}}",
                        host=origin(urls[key]),
                        other="{{" + f"{MAIN_KEY}_{name}" + "}}",
                    )
                    raise AssayError("key_for_other_host", elsewhere)

    def _check_settings(self) -> None:
        service = self.service
        if service.needs_model and not self.model:
            raise AssayError("model_required", msg("Give the model's name, as the service lists it."))
        if service.bot and not self.bot:
            raise AssayError("bot_required", msg("{what} (bot) is required.", what=service.bot))
        ignored = {
            "model": self.model and "model" not in self.overridable,
            "prompt": self.prompt and "prompt" not in self.overridable,
            "python": self.python and not service.is_function,
            "output": service.is_function and self.output != Outputs(),
            "headers": service.is_function and self.headers,
            "bot": self.bot and not service.bot,
            "body": service.body and self.body is not None,
            "method": service.body and self.method != "POST",
            "stream: false": self.stream is False and service.streaming == "always",
            "stream: true": self.stream and service.streaming == "never",
        }
        for name in filter(ignored.get, ignored):
            useless = msg("The preset {preset} doesn't take {name}. Leave it out.", preset=self.preset, name=name)
            raise AssayError("setting_ignored", useless)


def read_connection(given: Mapping[str, Any], where: str = "") -> Connection:
    return validated(Connection, dict(given), "invalid_agent", where)


def overridden(connection: Connection, override: Override) -> Connection:
    """Apply an override. Refuse what the service would ignore, since comparing such variants compares nothing."""
    changes = {name: value for name, value in override.model_dump().items() if value not in (None, {})}
    if changes.get("model") == "":
        del changes["model"]
    for name in changes:
        if name not in connection.overridable:
            raise AssayError(
                "not_overridable", msg("This agent doesn't let a task change {what}.", what=SETTING_NAMES[name])
            )
    if any(map(KEY_VARIABLE.fullmatch, variables_in(changes))):
        raise AssayError("not_overridable", msg("An override can't use the agent's key."))
    fixed = connection.service.body(connection) if connection.service.body else {}
    for name in override.parameters:
        if fixed.get(name) is not None:
            raise AssayError("not_overridable", msg("This agent doesn't let a task change {what}.", what=name))
    changes["parameters"] = connection.parameters | override.parameters
    return read_connection(connection.model_dump() | changes)


def _merged(extra: Mapping[str, Any], body: Mapping[str, Any]) -> dict[str, Any]:
    """Merge extra fields into a preset's body. Its own fields win, and those that it leaves unset are dropped."""
    merged = dict(extra)
    for name, value in body.items():
        if isinstance(value, dict):
            merged[name] = _merged(under if isinstance(under := extra.get(name), dict) else {}, value)
        elif value is not None:
            merged[name] = value
    return merged
