"""Refuses input past a limit, with one message that names the limit and the setting that changes it."""

from core.errors import AssayError
from core.settings import settings
from core.translations import Message, msg


def refusal(setting: str, what: Message) -> AssayError:
    """Return the error for a limit. `setting` is a Settings field; `what` names the measure, as "Cases in a set"."""
    return AssayError(
        "limit_exceeded",
        msg(
            "{what}: the limit is {limit}. The setting {setting} changes it.",
            what=what,
            limit=f"{getattr(settings(), setting):,.10g}",
            setting=f"ASSAY_{setting.upper()}",
        ),
    )


def check(setting: str, amount: float, what: Message) -> None:
    if amount > getattr(settings(), setting):
        raise refusal(setting, what)
