"""Says, before a deletion, what uses the item."""

from core import tasks
from core.tasks.dependents import Kind
from core.translations import _, msg

MOST_NAMES = 10


def with_dependents(what_goes: str, kind: Kind, *item_ids: int) -> str:
    """Return the text of a delete dialog, with a sentence for each kind of thing that will need a replacement."""
    found = tasks.dependents(kind, *item_ids)
    sentences = [what_goes]
    if found.judges:
        sentences.append(_("These judges will need another: {names}.", names=_listed(found.judges)))
    if found.agents:
        sentences.append(_("These agents will need another: {names}.", names=_listed(found.agents)))
    if found.drafts and kind != "channel":
        sentences.append(_("These draft tasks will need another: {names}.", names=_listed(found.drafts)))
    if found.schedules:
        lost = (
            msg("These schedules will go on without it: {names}.")
            if kind == "channel"
            else msg("These schedules will no longer run: {names}.")
        )
        sentences.append(_(lost.template, names=_listed(found.schedules)))
    return "\n\n".join(sentences)


def _listed(names: list[str]) -> str:
    return ", ".join(names[:MOST_NAMES]) + (f" (+{len(names) - MOST_NAMES})" if names[MOST_NAMES:] else "")
