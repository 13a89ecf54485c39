"""Putting a prompt to a judge: filling it in, looking for a stored reply, trying once more, and keeping count."""

import hashlib
import re
from collections.abc import Callable, Mapping
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any, TypeVar

from pydantic import Field

from core import placeholders, prompts
from core.attachments import IMAGE_TOKENS
from core.conversations import Subject
from core.errors import AssayError
from core.evaluators.judge_attachments import ShownAttachments, refusal_of
from core.evaluators.paid_calls import Exchange, PaidCalls, StoredCalls
from core.evaluators.replies import UnusableReply
from core.evaluators.specs import BaseSpec
from core.evaluators.text import rough_tokens
from core.llm import CallError, ChatClient, Reply
from core.settings import Language
from core.translations import Message, _, msg

T = TypeVar("T")

# A reason of a few sentences, and the JSON around it.
USUAL_REPLY_TOKENS = 120

_CUT_OFF = msg(
    "The judge reached its maximum reply length before it gave a verdict; reasoning counts towards that. Raise it."
)


class Prompted(BaseSpec):
    """A prompt, and how a model is asked it. A parameter that is None is not sent."""

    asks_model = True

    prompt: str
    #: The template that it began as. Scoring never looks at this.
    template: str | None = None
    #: The language of the instruction that Assay adds.
    language: Language = "en"
    #: None when the task supplies the model.
    model_id: int | None = None
    max_tokens: int | None = Field(default=None, ge=1)
    temperature: float | None = Field(default=None, ge=0, le=2)
    top_p: float | None = Field(default=None, ge=0, le=1)
    #: Whether it is shown the attachments of the conversation so far.
    attachments: bool = True

    @property
    def stored_model_id(self) -> int | None:
        return self.model_id

    def instruction(self) -> str:
        """Return the instruction that Assay puts after the prompt, to ask for the form of the reply."""
        raise NotImplementedError

    def second_try(self, prompt: str) -> str:
        """Return the prompt to send after a reply that couldn't be used."""
        return f"{prompt}\n\n{prompts.read('judges/parts/again', self.language)}"

    def details(self) -> list[tuple[Message, str]]:
        return [
            (msg("Prompt"), self.prompt),
            (msg("Attachments"), "" if self.attachments else _("Not shown to the judge")),
        ]

    def shown(self, subject: Subject) -> ShownAttachments:
        return ShownAttachments.of(subject.transcript if self.attachments else ())

    def tokens_for(self, questions: list[str], subject: Subject) -> tuple[int, int]:
        reply = min(USUAL_REPLY_TOKENS, self.max_tokens or USUAL_REPLY_TOKENS)
        files = IMAGE_TOKENS * len(self.shown(subject).seen)
        return sum(rough_tokens(question) + files for question in questions), reply * len(questions)


class Prompt:
    """A template with the instruction that Assay adds, ready to be filled many times."""

    def __init__(self, template: str, instruction: str) -> None:
        self.names = placeholders.variables(f"{template}\n{instruction}")
        self._template, self._instruction = template.strip(), instruction
        tags = "|".join(set(re.findall(r"</(\w+)>", template))) or "(?!)"
        self._tags = re.compile(rf"<(/?)({tags})>")
        self._closing = re.compile(rf"</\s*(?:{tags})\s*>", re.IGNORECASE)

    def fill(self, texts: Mapping[str, str], *notes: str) -> str:
        """Fill in the variables. Notes go between the template and the instruction."""
        template = "\n\n".join((self._template, *filter(None, notes), self._instruction))
        if any(self._closing.search(text) for text in texts.values()):
            # A value could close its own fence. It is sent as it is, between tags that it can't have foreseen.
            mark = hashlib.sha256("".join(texts.values()).encode(errors="replace")).hexdigest()[:8]
            template = self._tags.sub(rf"<\1\2-{mark}>", template)
        return placeholders.fill(template, texts.__getitem__)


def stored_reply(
    spec: Prompted, stored: StoredCalls, prompt: str, read: Callable[[str], object], shown: ShownAttachments
) -> Reply | None:
    """Return a usable reply to this prompt or to its second try, if one has been paid for."""
    for text in (prompt, spec.second_try(prompt)):
        for reply in stored.replies(_asked(spec, text, shown)):
            with suppress(UnusableReply):
                _read(reply, read)
                return reply
    return None


def takes_a_call(
    spec: Prompted, stored: StoredCalls, prompt: str, read: Callable[[str], object], shown: ShownAttachments
) -> bool:
    return stored_reply(spec, stored, prompt, read, shown) is None and stored.is_new(_asked(spec, prompt, shown))


def _asked(spec: Prompted, prompt: str, shown: ShownAttachments) -> dict[str, Any]:
    parameters = {"max_tokens": spec.max_tokens, "temperature": spec.temperature, "top_p": spec.top_p}
    return {**shown.asked(prompt, spec.language, spec.attachments), **parameters, "json_reply": True}


def _read(reply: Reply, read: Callable[[str], T]) -> T:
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
        self,
        spec: Prompted,
        chat: ChatClient | None,
        transcript: list[Exchange] | None,
        paid: PaidCalls | None,
        shown: ShownAttachments | None = None,
    ) -> None:
        self._shown = shown or ShownAttachments()
        self._spec, self._chat, self._transcript, self._paid = spec, chat, transcript, paid
        self._exchanges: list[Exchange] = []

    async def ask(self, prompt: str, read: Callable[[str], T]) -> T:
        spec, paid, again = self._spec, self._paid, self._spec.second_try(prompt)
        async with (
            paid.alone(*(_asked(spec, text, self._shown) for text in (prompt, again))) if paid else nullcontext()
        ):
            if paid and (reply := stored_reply(spec, paid, prompt, read, self._shown)):
                return self._take(prompt, reply, read)
            try:
                return await self._ask_once(prompt, read)
            except UnusableReply:
                return await self._ask_once(again, read)

    async def _ask_once(self, prompt: str, read: Callable[[str], T]) -> T:
        if self._chat is None:
            raise no_model()
        asked = _asked(self._spec, prompt, self._shown)
        call = partial(self._chat.chat, **asked)
        try:
            reply = await (self._paid.make(asked, call) if self._paid else call())
        except CallError as error:
            raise refusal_of(error, asked) from None
        return self._take(prompt, reply, read)

    def _take(self, prompt: str, reply: Reply, read: Callable[[str], T]) -> T:
        self._exchanges.append(
            Exchange(self._shown.before(prompt, self._spec.language), reply.text, reply.tokens_in, reply.tokens_out)
        )
        if self._transcript is not None:
            self._transcript.append(self._exchanges[-1])
        return _read(reply, read)

    def record(self, **detail: Any) -> dict[str, Any]:
        """Return the raw replies and the tokens, as fields of a Score. One unknown count makes the sum unknown."""
        counts = {
            name: [getattr(exchange, name) for exchange in self._exchanges] for name in ("tokens_in", "tokens_out")
        }
        return {
            "detail": {"replies": [exchange.reply for exchange in self._exchanges], **detail},
            **{name: None if None in parts else sum(parts) for name, parts in counts.items()},
        }


def no_model() -> AssayError:
    return AssayError("model_required", msg("Choose a model for the judge. A new one needs “Save model” first."))
