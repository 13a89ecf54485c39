"""The definition of a preset: what to send to a service, and how to read its reply."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from core.agents.carrier import Carrier
from core.agents.rules import OutputRule
from core.answers import Passage, Question, ToolCall
from core.llm import CallError, Fault
from core.llm.exchange import Request
from core.llm.frames import Frame
from core.translations import Message


class PresetSettings(Protocol):
    """What a preset's body is made from."""

    @property
    def model(self) -> str | None: ...
    @property
    def prompt(self) -> str | None: ...
    @property
    def bot(self) -> str | None: ...
    @property
    def streams(self) -> bool: ...
    @property
    def input_variables(self) -> dict[str, str]: ...


@dataclass(frozen=True)
class Preset:
    name: Message
    #: The URL that the form starts with, or a hint for one.
    url: str = ""
    #: Added to the URL, as far as it isn't there.
    path: str = ""
    query: Mapping[str, str] = field(default_factory=dict)
    headers: Mapping[str, str] = field(default_factory=lambda: {"Authorization": "Bearer {{secret}}"})
    #: A template. Fields that are None are left out.
    body: Callable[[PresetSettings], dict[str, Any]] | None = None
    #: Fields that the service needs, and that `parameters` may replace.
    defaults: Mapping[str, Any] = field(default_factory=dict)
    #: For a request that no template can make.
    adapt: Callable[[Request, Question], Request] | None = None
    #: Given the refusal of a conversation's first request, it returns any request that must go before it.
    opening: Callable[[Request, CallError], Request | None] | None = None
    #: Without one it can't be sent attachments.
    carrier: Carrier | None = None
    rules: tuple[OutputRule, ...] = ()
    #: Where a frame names its event, if not on the `event:` line.
    event: str = ""
    #: The event in which a user's own path finds the answer, if others would match it too.
    answer_event: str = ""
    streaming: Literal["always", "default", "optional", "never"] = "always"
    needs_model: bool = False
    #: What the service calls its bot, if it needs one.
    bot: Message | None = None
    overridable: tuple[str, ...] = ()
    #: The service's error codes that mean more than one failed case.
    faults: Mapping[int | str, Fault] = field(default_factory=dict)
    #: For a service that packs several tool calls into one.
    unpack: Callable[[ToolCall], list[ToolCall]] | None = None
    #: The endpoint is looked up in an agent card, and the agent need not hand out a session id.
    has_card: bool = False
    #: For what takes several frames together, which a rule can't read. None means no answer, or an unknown list.
    read_answer: Callable[[Sequence[Frame], Question], str | None] | None = None
    read_tools: Callable[[Sequence[Frame]], list[ToolCall] | None] | None = None
    read_passages: Callable[[Sequence[Frame]], list[Passage] | None] | None = None
    #: Only a stream shows its tool calls.
    tools_need_stream: bool = False
    #: It is a Python function, whose host has read what it returned. So it needs no rules.
    is_function: bool = False

    @property
    def streams_by_default(self) -> bool:
        return self.streaming in ("always", "default")

    @property
    def may_stream(self) -> bool:
        """Say whether streaming is the user's choice."""
        return self.streaming in ("default", "optional")
