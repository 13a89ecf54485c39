"""A model that plays the person in a scenario, and the check of how it played.

Both see the brief, the persona and what the two sides said: never the reference, the tool calls or the state.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import Any, NamedTuple, TypeVar

from core import placeholders, prompts
from core.answers import EarlierTurn
from core.conversations import Case, Ending, Mistake, Turn, UserCheck
from core.errors import AssayError
from core.evaluators.interview import Interview, Prompt, Prompted
from core.evaluators.json_objects import objects_with
from core.evaluators.paid_calls import Exchange, PaidCalls
from core.evaluators.replies import UnusableReply
from core.llm import CallError, ChatClient
from core.settings import Language
from core.tasks.plan import PlannedUser
from core.text import folded, in_a_line
from core.translations import msg

T = TypeVar("T")

_HAN, _KANA, _LATIN_WORD = re.compile("[\u4e00-\u9fff]"), re.compile("[\u3040-\u30ff]"), re.compile("[A-Za-z]+")


class Said(NamedTuple):
    message: str
    done: bool


class _Asking(Prompted):
    def second_try(self, prompt: str) -> str:
        return f"{prompt}\n\n{prompts.read('user/again', self.language)}"


class SimulatedUser:
    """The user of one conversation. `said` is what it sent before the conversation was interrupted."""

    def __init__(
        self,
        user: PlannedUser,
        case: Case,
        chat: ChatClient | None,
        paid: PaidCalls | None = None,
        said: Sequence[Said] = (),
    ) -> None:
        self._user, self._case, self._chat, self._paid, self._said = user, case, chat, paid, said
        self._language = _language_of(case.query)
        self.done = False
        #: Every call that it has made.
        self.exchanges: list[Exchange] = []

    async def next_case(self, history: Sequence[EarlierTurn]) -> Case | None:
        """Return its next message. One that isn't blank is always sent, even if it is the last."""
        if self.is_finished(history):
            return None
        if len(history) < len(self._said):
            message, self.done = self._said[len(history)]
        else:
            message, self.done = await self._ask(self.prompt(history), partial(_read_message, opening=not history))
        attached = () if history else self._case.attachments
        return replace(self._case, query=message, attachments=attached) if message else None

    def is_finished(self, history: Sequence[EarlierTurn]) -> bool:
        return self.done or len(history) >= self._user.max_turns

    async def check(self, played: Turn) -> UserCheck:
        """Look for its own mistakes in a conversation that it played. `CallError` and `Stopped` pass through."""
        try:
            return await self._ask(self.check_prompt(played), partial(_read_check, played=played))
        except CallError:
            raise
        except AssayError as error:
            return UserCheck(error=error.message)

    def prompt(self, history: Sequence[EarlierTurn]) -> str:
        # Unless it is told last whose move it is, a small model answers the instructions, or speaks as the agent.
        move = prompts.read("user/next" if history else "user/first", self._language)
        return _prompt("play", self._language).fill(self._texts(history), move)

    def check_prompt(self, played: Turn) -> str:
        ending = prompts.read(f"user/{played.ended}", self._language)
        return _prompt("check", self._language).fill(self._texts(played.question.history, ending))

    def _texts(self, history: Sequence[EarlierTurn], *ending: str) -> dict[str, str]:
        turns = [
            prompts.filled("user/turn", self._language, number=str(number), query=query, output=output)
            for number, (query, output) in enumerate(history, 1)
        ]
        persona = placeholders.fill(self._user.persona, lambda name: self._case.columns[self._user.columns[name]] or "")
        brief = self._case.query
        if names := ", ".join(each.name for each in self._case.attachments):
            brief += "\n\n" + prompts.filled("user/attachments", self._language, names=names)
        return {"brief": brief, "persona": persona, "conversation": "\n".join([*turns, *ending])}

    async def _ask(self, prompt: str, read: Callable[[str], T]) -> T:
        asking = _Asking(prompt="", language=self._language, attachments=False)
        interview = Interview(asking, self._chat, self.exchanges, self._paid)
        try:
            return await interview.ask(prompt, read)
        except UnusableReply as error:
            last = in_a_line(interview.record()["detail"]["replies"][-1], 300)
            twice = msg("Two replies couldn't be used. {problem} The last: {reply}", problem=error.message, reply=last)
            raise AssayError(error.code, twice) from None
        except AssayError as error:
            if error.code != "model_required":
                raise
            deleted = msg("The {noun} “{name}” has been deleted.", noun=msg("model"), name=self._user.model.name)
            raise AssayError("not_found", deleted) from None


@cache
def _prompt(name: str, language: Language) -> Prompt:
    return Prompt(prompts.read(f"user/{name}", language), prompts.read(f"user/{name}_reply", language))


def _language_of(brief: str) -> Language:
    """Choose the prompt's language, since a model drifts into it. Either prompt asks for the brief's own."""
    return "zh" if len(_HAN.findall(brief)) > len(_LATIN_WORD.findall(brief)) and not _KANA.search(brief) else "en"


def _only_object(reply: str, keys: Collection[str]) -> dict[str, Any]:
    found = [{name.lower(): value for name, value in each.items()} for each in objects_with(reply, keys)]
    if not found:
        raise UnusableReply(msg("The reply lacks the JSON object that was asked for."))
    if any(each != found[0] for each in found):
        raise UnusableReply(msg("The reply has several JSON objects, which differ."))
    return found[0]


def _read_message(reply: str, *, opening: bool) -> Said:
    found = _only_object(reply, ("message", "done"))
    message, done = found.get("message"), str(found.get("done", False)).strip().lower()
    if done not in ("true", "false") or (message is not None and type(message) not in (str, int, float)):
        raise UnusableReply(msg("“message” must be text, and “done” true or false."))
    said = Said("" if message is None else str(message).strip(), done == "true")
    # "..." is the example in the instruction, which a small model may copy.
    if (opening and said.message == "...") or (not said.message and (opening or not said.done)):
        raise UnusableReply(msg("The message is blank."))
    return said


def _read_check(reply: str, *, played: Turn) -> UserCheck:
    found = _only_object(reply, ("mistake",))
    mistake, reason = re.sub("[ -]", "_", folded(str(found["mistake"]))), str(found.get("reason") or "") or None
    if mistake == "none":
        return UserCheck(reason=reason)
    if mistake not in list(Mistake):
        raise UnusableReply(msg("The reply names no known kind of mistake."))
    if mistake == Mistake.LEFT_EARLY and played.ended == Ending.MAX_TURNS:
        raise UnusableReply(msg("The reply says that the user left early, but the turn limit ended the conversation."))
    history, quote = played.question.history, str(found.get("quote") or "").strip()
    turns = [number for number, turn in enumerate(history, 1) if quote and _bare(quote) in _bare(turn.query)]
    named = [number for number in turns if str(number) == str(found.get("turn"))] or turns
    if len(named) != 1:
        raise UnusableReply(msg("The reply doesn't quote one of the user's turns."))
    return UserCheck(mistake=Mistake(mistake), turn=named[0], quote=quote, reason=reason)


def _bare(text: str) -> str:
    return "".join(folded(text).split())
