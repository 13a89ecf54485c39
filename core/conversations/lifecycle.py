"""A conversation from its setup hook to its teardown hook, scripted or with a simulated user."""

import logging
from collections.abc import AsyncGenerator, Sequence
from contextlib import aclosing
from dataclasses import replace
from typing import Protocol

from core.answers import Answer, Attachment, EarlierTurn, Question, TranscriptTurn
from core.conversations.driver import (
    FAULT_NAMES,
    HOOK,
    USER_ERROR,
    Case,
    Script,
    Target,
    Turn,
    User,
    asking,
    converse,
    replay,
)
from core.conversations.scenarios import Ending
from core.errors import AssayError, placed
from core.translations import Message, msg

log = logging.getLogger("assay.conversations")


class Player(User, Protocol):
    """A user who plays a scenario. An AssayError from `next_case` ends it as the user's error."""

    @property
    def done(self) -> bool:
        """Say whether it has said that it is finished."""


class HookFailed(AssayError):
    def __init__(self, hook: Message, cause: AssayError, answer: Answer | None = None) -> None:
        super().__init__(HOOK, placed(hook, cause.message))
        self.exchange = getattr(cause, "exchange", None)
        #: The last answer, if the hook came after it.
        self.answer = answer


async def hold(
    cases: Sequence[Case], target: Target, session: str, player: Player | None = None
) -> AsyncGenerator[Turn, None]:
    """Yield a Turn for each case, the last of them once the hooks have run. With a player, the one case is its brief.

    Teardown runs however the conversation ends, provided that the caller closes this generator.
    """
    start = asking(Question("", session=session), cases[0])
    try:
        start = replace(start, variables=await target.set_up(start))
    except AssayError as error:
        await _tear_down(target, start)
        failure = HookFailed(msg("The setup hook failed"), error)
        for turn in replay((case, failure) for case in cases):
            yield scenario_turn(turn.case, failure, [], None) if player else turn
        return
    turns: list[Turn] = []
    try:
        if player:
            last = await _play(cases[0], player, target, start, turns)
        else:
            async with aclosing(converse(Script(cases), target, start)) as scripted:
                async for last in scripted:
                    turns.append(last)
                    if len(turns) < len(cases):
                        yield last
        last = await _with_state(target, _after(start, turns), last)
    finally:
        problem = await _tear_down(target, _after(start, turns))
    if problem and last.answer:
        last = replace(last, outcome=HookFailed(msg("The teardown hook failed"), problem, last.answer))
    yield last


def scenario_turn(
    case: Case, outcome: Answer | AssayError, transcript: Sequence[TranscriptTurn], ended: Ending | None
) -> Turn:
    """Make a scenario's one Turn. Its question is the brief, with the whole conversation as its history."""
    history = [EarlierTurn(turn.query, turn.output or "") for turn in transcript]
    turns = opened_with(transcript, case.attachments)
    return Turn(case, Question(case.query, history), outcome, turns, ended, is_scenario=True)


def opened_with(transcript: Sequence[TranscriptTurn], attachments: tuple[Attachment, ...]) -> list[TranscriptTurn]:
    """Give a scenario's attachments to its first message, which is the one that they go with."""
    return [*(turn.model_copy(update={"attachments": attachments}) for turn in transcript[:1]), *transcript[1:]]


async def _play(case: Case, player: Player, target: Target, start: Question, turns: list[Turn]) -> Turn:
    """Play a scenario to its end, adding each turn to `turns` as it happens."""
    try:
        async with aclosing(converse(player, target, start)) as played:
            async for turn in played:
                turns.append(turn)
                if isinstance(error := turn.outcome, AssayError):
                    ended = None if error.code in FAULT_NAMES else Ending.AGENT_ERROR
                    return scenario_turn(case, error, turn.transcript, ended)
    except AssayError as cause:
        failure = AssayError(USER_ERROR, placed(msg("Simulated user"), cause.message))
        return scenario_turn(case, failure, turns[-1].transcript if turns else [], Ending.USER_ERROR)
    answers = [turn.answer for turn in turns if turn.answer]
    counts = {name: [getattr(answer, name) for answer in answers] for name in ("tokens_in", "tokens_out")}
    sums = {name: None if None in parts else sum(parts) for name, parts in counts.items()}
    whole = turns[-1].subject.whole().answer.model_copy(update=sums | {"first_token_ms": None})
    return scenario_turn(case, whole, turns[-1].transcript, Ending.DONE if player.done else Ending.MAX_TURNS)


def _after(start: Question, turns: Sequence[Turn]) -> Question:
    """Return the question for a hook after these turns. It keeps the agent's session id, even after an error."""
    answers = [turn.answer for turn in turns if turn.answer]
    if not answers:
        return start
    history = turns[-1].question.answered(turns[-1].answer).history
    return replace(start, history=history, server_session=answers[-1].server_session)


async def _with_state(target: Target, question: Question, last: Turn) -> Turn:
    if last.answer is None:
        return last
    try:
        state = await target.read_state(question)
    except AssayError as error:
        return replace(last, outcome=HookFailed(msg("The state hook failed"), error, last.answer))
    return last if state is None else replace(last, outcome=last.answer.model_copy(update={"state": state}))


async def _tear_down(target: Target, question: Question) -> AssayError | None:
    try:
        await target.tear_down(question)
    except AssayError as error:
        log.warning("teardown failed", extra={"code": error.code})
        return error
    return None
