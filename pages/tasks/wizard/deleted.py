"""Takes out of the wizard what has been deleted since it was chosen, and says so. Nothing stands in for it."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from core import agents, evaluators, sets, tasks
from core.errors import NotFound
from core.tasks import VariantDraft
from core.translations import Message, _, msg
from pages.tasks.wizard.state import Wizard
from pages.widgets.text import escaped


def take_out(wizard: Wizard) -> None:
    before = len(wizard.deleted)

    def exists(noun: Message, version_id: int | None, read: Callable[[int], tuple[str, Any]], name: str = "") -> bool:
        """Say whether an item exists. `read` gives its name, and a call that finds it only if it isn't deleted."""
        try:
            if version_id is not None:
                name, find = read(version_id)
                find()
        except NotFound:
            wizard.deleted.append(msg("{label}: {value}", label=noun, value=name) if name else noun)
            return False
        return True

    def kept(variant: VariantDraft | None) -> VariantDraft | None:
        if variant and not exists(msg("Agent"), variant.agent_version_id, _agent, variant.name):
            return None
        if variant and not exists(msg("Earlier task"), variant.task_id, _task, variant.name):
            return None
        return variant

    entered = wizard.entered
    wizard.enter(
        set_version_ids=tuple(each for each in entered.set_version_ids if exists(msg("Set"), each, _set)),
        evaluators=tuple(each for each in entered.evaluators if exists(msg("Evaluator"), each.version_id, _evaluator)),
    )
    wizard.baseline = kept(wizard.baseline)
    if others := wizard.rows.get("others"):
        wizard.rows["others"] = {number: kept(row) for number, row in others.items()}
    if len(wizard.deleted) > before:
        wizard.drawn += 1
    if wizard.deleted:
        listed = "; ".join(dict.fromkeys(map(str, wizard.deleted)))
        st.warning(
            escaped(_("Deleted since, and left out of this task: {items}.", items=listed)), icon=":material/warning:"
        )


def _task(task_id: int) -> tuple[str, Callable[[], object]]:
    return tasks.get(task_id).name, lambda: None


def _set(version_id: int) -> tuple[str, Callable[[], object]]:
    version = sets.version(version_id)
    return version.set_name, lambda: sets.get(version.set_id)


def _agent(version_id: int) -> tuple[str, Callable[[], object]]:
    version = agents.version(version_id)
    return version.name, lambda: agents.latest(version.agent_id)


def _evaluator(version_id: int) -> tuple[str, Callable[[], object]]:
    version = evaluators.version(version_id)
    return version.name, lambda: evaluators.versions(version.evaluator_id)
