"""What has been entered in the wizard. It is kept on the server under a token in the URL, so Reload loses nothing."""

from collections import OrderedDict
from dataclasses import dataclass, field
from datetime import date
from itertools import count
from secrets import token_urlsafe
from typing import Any, Literal

import streamlit as st

from core import agents, sets, tasks
from core.agents import Override
from core.tasks import TaskDraft, VariantDraft
from core.translations import _
from pages.tasks.wizard.names import split_name
from pages.widgets import links

Mode = Literal["none", "models", "prompts", "others"]

KEPT_WIZARDS = 500
#: Stands among the rows' numbers for the baseline.
BASELINE = -1
_LAST = "wizard:last"

_open: OrderedDict[str, "Wizard"] = OrderedDict()
_numbers = count()


@dataclass
class Wizard:
    #: All but the variants and the pairwise judge, which `draft` adds.
    entered: TaskDraft
    task_id: int | None = None
    baseline: VariantDraft | None = None
    mode: Mode = "none"
    #: Each mode's further variants, by a number that keys their widgets. None is a row that isn't filled in.
    rows: dict[Mode, dict[int, VariantDraft | None]] = field(default_factory=dict)
    #: The names that were typed, by row. The variants above keep the names that follow what they are.
    typed: dict[int, str] = field(default_factory=dict)
    pairwise: tasks.PairwiseDraft | None = None
    judge_pairs: bool = False
    #: Sets that were chosen but have no version yet.
    uncommitted: list[int] = field(default_factory=list)
    #: What this step would leave behind, and what the user has been warned of.
    unsaved: str = ""
    warned: str = ""
    token: str = field(default_factory=lambda: token_urlsafe(9))
    drawn: int = 0

    def key(self, name: object) -> str:
        return f"wizard:{self.token}:{self.drawn}:{name}"

    def enter(self, **values: Any) -> None:
        self.entered = self.entered.model_copy(update=values)

    def redraw(self) -> None:
        """Widgets take their values from here again."""
        self.drawn += 1
        st.rerun()

    def add_row(self, variant: VariantDraft | None = None) -> None:
        number = next(_numbers)
        if variant:
            variant, self.typed[number] = split_name(variant)
        self.rows.setdefault(self.mode, {})[number] = variant

    def remove_row(self, number: int) -> None:
        self.rows[self.mode].pop(number, None)

    @property
    def draft(self) -> TaskDraft:
        variants = []
        if self.baseline:
            variants.append(self._named(BASELINE, self.baseline))
            for number, row in self.rows.get(self.mode, {}).items():
                if row:
                    variants.append(
                        self._named(number, row if self.mode == "others" else _overriding(self.baseline, row))
                    )
        pairwise = self.pairwise if self.judge_pairs and self.mode != "none" else None
        return self.entered.model_copy(update={"variants": tuple(variants), "pairwise": pairwise})

    def _named(self, number: int, variant: VariantDraft) -> VariantDraft:
        typed = self.typed.get(number)
        return variant.model_copy(update={"name": typed or variant.name, "name_follows": not typed})


def current() -> Wizard:
    """The wizard that the URL names, or a new one: empty, on a set, a copy of a task, or a stored draft."""
    if wizard := _open.get(st.query_params.get("wizard", "")):
        _open.move_to_end(wizard.token)
        st.session_state[_LAST] = (wizard.token, links.number("step") or 1)
        return wizard
    # Back from a started task leads here, and the steps that it had passed are empty again.
    st.query_params.pop("step", None)
    if (task_id := links.number("edit")) is not None:
        wizard = _of(tasks.get(task_id).draft, task_id)
    elif (task_id := links.number("copy")) is not None:
        wizard = _of(tasks.copy_of(task_id))
    else:
        wizard = Wizard(TaskDraft(name=tasks.free_name(_("Evaluation {date}", date=date.today().isoformat()))))
        if (set_id := links.number("set")) is not None:
            versions = sets.versions(set_id)
            wizard.enter(set_version_ids=tuple(version.id for version in versions[:1]))
            wizard.uncommitted = [] if versions else [set_id]
    _open[wizard.token] = wizard
    if len(_open) > KEPT_WIZARDS:
        _open.popitem(last=False)
    st.query_params["wizard"] = wizard.token
    return wizard


def left_open() -> tuple[Wizard, int] | None:
    """The wizard that this browser tab was last in, with its step, if it had come past the first."""
    token, step = st.session_state.get(_LAST, ("", 1))
    return (_open[token], step) if token in _open and (step > 1 or _open[token].drawn) else None


def close(wizard: Wizard) -> None:
    _open.pop(wizard.token, None)


def connection_of(variant: VariantDraft | None) -> agents.Connection | None:
    if variant and variant.agent_version_id:
        return agents.version(variant.agent_version_id).connection
    return variant.inline.connection if variant and variant.inline else None


def _of(draft: TaskDraft, task_id: int | None = None) -> Wizard:
    baseline, others = next(iter(draft.variants), None), draft.variants[1:]
    wizard = Wizard(draft, task_id, baseline, pairwise=draft.pairwise, judge_pairs=draft.pairwise is not None)
    if baseline:
        wizard.baseline, wizard.typed[BASELINE] = split_name(baseline)
    if baseline and others:
        alike = all(other == _overriding(baseline, other) for other in others)
        changed = {name for other in others for name in other.override.model_dump(exclude_defaults=True)}
        wizard.mode = "others"
        if alike and changed in ({"model"}, {"prompt"}):
            wizard.mode = "models" if changed == {"model"} else "prompts"
        for other in others:
            wizard.add_row(other)
    return wizard


def _overriding(baseline: VariantDraft, row: VariantDraft) -> VariantDraft:
    """The baseline with the row's model or prompt, so that a later change of agent carries over."""
    changes = baseline.override.model_dump(exclude_defaults=True) | row.override.model_dump(exclude_defaults=True)
    return baseline.model_copy(
        update={"name": row.name, "name_follows": row.name_follows, "override": Override(**changes)}
    )
