"""How a scenario can end, and what a check can find of its simulated user."""

from enum import StrEnum

from pydantic import BaseModel

from core.translations import Message, msg


class Ending(StrEnum):
    DONE = "done"
    MAX_TURNS = "max_turns"
    AGENT_ERROR = "agent_error"
    USER_ERROR = "user_error"


ENDING_NAMES = {
    Ending.DONE: msg("The user finished"),
    Ending.MAX_TURNS: msg("Reached the turn limit"),
    Ending.AGENT_ERROR: msg("Agent error"),
    Ending.USER_ERROR: msg("The simulated user broke"),
}


class Mistake(StrEnum):
    LEFT_EARLY = "left_early"
    INVENTED = "invented"
    WITHHELD = "withheld"
    CHANGED_GOAL = "changed_goal"


MISTAKE_NAMES = {
    Mistake.LEFT_EARLY: msg("Left early"),
    Mistake.INVENTED: msg("Invented a fact"),
    Mistake.WITHHELD: msg("Withheld a fact"),
    Mistake.CHANGED_GOAL: msg("Changed its goal"),
}

CLEAR, FLAGGED, CHECK_ERROR = "clear", "flagged", "error"


class UserCheck(BaseModel, frozen=True):
    """What a model found of the simulated user in a failed conversation. It never changes the verdict."""

    mistake: Mistake | None = None
    #: From 1. `quote` was found in the user's message of that turn.
    turn: int | None = None
    quote: str | None = None
    reason: str | None = None
    #: Why the check gave no finding.
    error: Message | None = None

    @property
    def state(self) -> str:
        return CHECK_ERROR if self.error else FLAGGED if self.mistake else CLEAR
