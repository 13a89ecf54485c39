"""Putting a prompt to a judge: filling it in, looking for a stored reply, trying once more, and keeping count."""

import hashlib
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Protocol, TypeVar

from core import prompts, templating
from core.errors import AssayError
from core.evaluators.replies import UnusableReply
from core.evaluators.specs import Prompted
from core.translations import msg

if TYPE_CHECKING:
    from core.llm import ChatClient, Reply

T = TypeVar("T")

_CUT_OFF = msg(
    "The judge reached its maximum reply length before it gave a verdict; reasoning counts towards that. Raise it."
)


class Prompt:
    """A template with the instruction that Assay adds, ready to be filled many times."""

    def __init__(self, template: str, instruction: str) -> None:
        self.names = templating.variables(template)
        self._text = f"{template.strip()}\n\n{instruction}"
        tags = "|".join(set(re.findall(r"</(\w+)>", template))) or "(?!)"
        self._tags = re.compile(rf"<(/?)({tags})>")
        self._closing = re.compile(rf"</\s*(?:{tags})\s*>", re.IGNORECASE)

    def fill(self, texts: Mapping[str, str]) -> str:
        template = self._text
        if any(self._closing.search(text) for text in texts.values()):
            # A value could close its own fence. It is sent as it is, between tags that it can't have foreseen.
            mark = hashlib.sha256("".join(texts.values()).encode(errors="replace")).hexdigest()[:8]
            template = self._tags.sub(rf"<\1\2-{mark}>", template)
        return templating.fill(template, texts.__getitem__)


@dataclass(frozen=True)
class Exchange:
    """One call to a judge."""

    prompt: str
    reply: str
    tokens_in: int | None
    tokens_out: int | None


class StoredCalls(Protocol):
    """Where a task finds the replies that it has paid for. `asked` is the arguments of `ChatClient.chat`."""

    def replies(self, asked: Mapping[str, Any]) -> Sequence["Reply"]: ...


class PaidCalls(StoredCalls, Protocol):
    async def make(self, asked: Mapping[str, Any], call: Callable[[], Awaitable["Reply"]]) -> "Reply":
        """Make the call, and store its reply."""


def stored_reply(spec: Prompted, stored: StoredCalls, prompt: str, read: Callable[[str], object]) -> "Reply | None":
    """A usable reply to this prompt or to its second try, if one has been paid for."""
    for text in (prompt, _second_try(spec, prompt)):
        for reply in stored.replies(_asked(spec, text)):
            with suppress(UnusableReply):
                _read(reply, read)
                return reply
    return None


def _second_try(spec: Prompted, prompt: str) -> str:
    return f"{prompt}\n\n{prompts.read('judges/parts/again', spec.language)}"


def _asked(spec: Prompted, prompt: str) -> dict[str, Any]:
    parameters = {"max_tokens": spec.max_tokens, "temperature": spec.temperature, "top_p": spec.top_p}
    return {"messages": [{"role": "user", "content": prompt}], **parameters, "json_reply": True}


def _read(reply: "Reply", read: Callable[[str], T]) -> T:
    cut_off = reply.finish_reason == "length"
    # In a reply that was cut off, an object in the midst of prose may be only a draft.
    if cut_off and not reply.text.lstrip().startswith(("{", "```")):
        raise UnusableReply(_CUT_OFF)
    try:
        return read(reply.text)
    except UnusableReply:
        if cut_off:
            raise UnusableReply(_CUT_OFF) from None
        raise


class Interview:
    """The calls that go into one score. They are made one at a time, so that a task's concurrency holds."""

    def __init__(
        self, spec: Prompted, chat: "ChatClient | None", transcript: list[Exchange] | None, paid: PaidCalls | None
    ) -> None:
        self._spec, self._chat, self._transcript, self._paid = spec, chat, transcript, paid
        self._exchanges: list[Exchange] = []

    async def ask(self, prompt: str, read: Callable[[str], T]) -> T:
        if self._paid and (reply := stored_reply(self._spec, self._paid, prompt, read)):
            return self._take(prompt, reply, read)
        try:
            return await self._ask_once(prompt, read)
        except UnusableReply:
            return await self._ask_once(_second_try(self._spec, prompt), read)

    async def _ask_once(self, prompt: str, read: Callable[[str], T]) -> T:
        if self._chat is None:
            raise no_model()
        asked = _asked(self._spec, prompt)
        call = partial(self._chat.chat, **asked)
        return self._take(prompt, await (self._paid.make(asked, call) if self._paid else call()), read)

    def _take(self, prompt: str, reply: "Reply", read: Callable[[str], T]) -> T:
        self._exchanges.append(Exchange(prompt, reply.text, reply.tokens_in, reply.tokens_out))
        if self._transcript is not None:
            self._transcript.append(self._exchanges[-1])
        return _read(reply, read)

    def record(self, **detail: Any) -> dict[str, Any]:
        """The raw replies and the tokens, as fields of a Score. One unknown count makes the sum unknown."""
        counts = {
            name: [getattr(exchange, name) for exchange in self._exchanges] for name in ("tokens_in", "tokens_out")
        }
        return {
            "detail": {"replies": [exchange.reply for exchange in self._exchanges], **detail},
            **{name: None if None in parts else sum(parts) for name, parts in counts.items()},
        }


def no_model() -> AssayError:
    return AssayError("model_required", msg("Choose a model for the judge. A new one needs “Save model” first."))
