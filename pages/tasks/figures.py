"""Durations, tokens and cost in words."""

from core.tasks import Usage
from core.translations import _


def duration(seconds: float) -> str:
    if seconds < 90:
        return _("{n} s", n=max(1, round(seconds)))
    if seconds < 90 * 60:
        return _("{n} min", n=round(seconds / 60))
    return _("{n} h", n=round(seconds / 3600, 1))


def usage_text(usage: Usage) -> str:
    """Put tokens and cost in words. The unknown is called unknown, and an incomplete sum is marked as a lower bound."""
    if usage.tokens is None:
        return _("tokens unknown")
    text = _("{tokens} tokens", tokens=f"{'≥ ' if usage.unreported else ''}{usage.tokens:,}")
    if usage.cost is None:
        return text
    cost = f"{usage.cost:,.2f}" if usage.cost >= 0.1 else f"{usage.cost:.4f}"
    return f"{text} · " + _("cost {cost}", cost=f"{'≥ ' if usage.unreported or usage.unpriced else ''}{cost}")
