"""Holding a conversation with a target, and reading a stored one back."""

from core.conversations.driver import (
    BLANK,
    ERROR_NAMES,
    Case,
    Script,
    Subject,
    Target,
    Turn,
    User,
    converse,
    earlier_turn_failed,
    replay,
)
from core.conversations.stored import StoredConversation, answer_of, in_turn_order, load, subjects
