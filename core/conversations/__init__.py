"""Holding a conversation with a target, and reading a stored one back."""

from core.conversations.driver import (
    BLANK,
    ERROR_NAMES,
    FAULT_NAMES,
    HOOK,
    NO_OUTPUT,
    USER_ERROR,
    Case,
    Script,
    Subject,
    Target,
    Turn,
    User,
    converse,
    replay,
)
from core.conversations.lifecycle import HookFailed, hold, scenario_turn
from core.conversations.scenarios import (
    CHECK_ERROR,
    CLEAR,
    ENDING_NAMES,
    FLAGGED,
    MISTAKE_NAMES,
    Ending,
    Mistake,
    UserCheck,
)
from core.conversations.stored import StoredConversation, answer_of, in_turn_order, load, subjects, transcript_of
