"""The tokens that a background job used, in words."""

from core.jobs.tokens import Tokens
from core.translations import _


def tokens_used(tokens: Tokens) -> str:
    if tokens.total is None:
        return _("Tokens used: unknown.")
    return _("Tokens used: {tokens}.", tokens=f"{'≥ ' if tokens.unreported else ''}{tokens.total:,}")
