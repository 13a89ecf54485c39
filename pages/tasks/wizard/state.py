"""What has been entered in the wizard. It is a form's draft: one for a new task, and one for each copy or edit."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import datetime
from typing import Any, Literal

import streamlit as st
from pydantic import BaseModel, PrivateAttr

from core import agents, sets, tasks
from core.agents import Override
from core.evaluators import recorded
from core.tasks import TaskDraft, VariantDraft
from core.translations import Message, _
from pages.tasks.wizard.names import split_name
from pages.widgets import links
from pages.widgets.forms import Form
from pages.widgets.text import zone

Mode = Literal["none", "models", "prompts", "others"]

#: Stands among the rows' numbers for the baseline.
BASELINE = -1
#: The names in a URL that say what the wizard starts from.
_SOURCES = ("edit", "copy", "set", "recorded")
_EVALUATORS_STEP = 4


class Wizard(BaseModel):
    #: All but the variants and the pairwise judge, which `draft` adds. Its user counts only with `plays_user`.
    entered: TaskDraft
    task_id: int | None = None
    baseline: VariantDraft | None = None
    mode: Mode = "none"
    #: Each mode's further variants, by a number that keys their widgets. None is a row that isn't filled in.
    rows: dict[Mode, dict[int, VariantDraft | None]] = {}
    rows_made: int = 0
    #: The names that were typed, by row. The variants above keep the names that follow what they are.
    typed: dict[int, str] = {}
    pairwise: tasks.PairwiseDraft | None = None
    #: What the pairwise judge's editor starts from. It keeps the changes itself.
    first_pairwise: tasks.PairwiseDraft | None = None
    judge_pairs: bool = False
    plays_user: bool = False
    #: False while its picker is empty, when the default model must not stand in.
    user_has_model: bool = True
    #: Sets that were chosen but have no version yet.
    uncommitted: list[int] = []
    #: What had been chosen, and has been deleted since.
    deleted: list[Message] = []
    #: What this step would leave behind, and what the user has been warned of.
    unsaved: str = ""
    warned: str = ""
    #: The furthest step so far. A URL from the history of a task that has since started may name a later one.
    reached: int = 1
    drawn: int = 0
    _form: Form = PrivateAttr()
    _closed: bool = False

    @property
    def form(self) -> Form:
        return self._form

    def key(self, name: object) -> str:
        """Return a key for a widget whose choice goes into the wizard at once."""
        return self._form.key(f"{self.drawn}:{name}")

    def field(self, widget: Callable[..., Any], name: str, label: str, value: Any, **options: Any) -> Any:
        """Draw a box that is typed in, as a field of the wizard's form."""
        return self._form.field(widget, name, label, value, **options)

    def enter(self, **values: Any) -> None:
        self.entered = self.entered.model_copy(update=values)

    def redraw(self) -> None:
        """Rerun the page, so that widgets take their values from the wizard again."""
        self.drawn += 1
        st.rerun()

    def close(self) -> None:
        self._closed = True
        self._form.clear()

    def add_row(self, variant: VariantDraft | None = None) -> None:
        number, self.rows_made = self.rows_made, self.rows_made + 1
        if variant:
            variant, self.typed[number] = split_name(variant)
        self.rows.setdefault(self.mode, {})[number] = variant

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
        user = self.entered.user if self.plays_user and not (self.baseline and self.baseline.column) else None
        stop = self.entered.stop_when_clear and self.mode != "none"
        made = {"variants": tuple(variants), "pairwise": pairwise, "user": user, "stop_when_clear": stop}
        return self.entered.model_copy(update=made)

    @property
    def without_gates(self) -> TaskDraft:
        """Return the draft for checks before the start. A faulty gate must not bar the step where it is mended."""
        return self.draft.model_copy(update={"gates": None, "must_pass": None})

    def _named(self, number: int, variant: VariantDraft) -> VariantDraft:
        typed = self.typed.get(number)
        return variant.model_copy(update={"name": typed or variant.name, "name_follows": not typed})


@contextmanager
def current() -> Iterator[Wizard]:
    """Yield the wizard that the URL names: empty, on a set or a version's recorded answers, a copy, or a draft."""
    source = {name: number for name in _SOURCES if (number := links.number(name)) is not None}
    with Form(f"task:{source}") as form:
        kept = form.get("wizard")
        wizard = Wizard.model_validate_json(kept) if kept else _fresh(source)
        wizard._form, start = form, None if kept else wizard.model_dump_json()  # noqa: SLF001
        # Read now: a run that is being stopped can't touch the URL or the session any more.
        last, where = _last(), {**({} if source.keys() & {"edit", "copy"} else {"new": 1}), **source}
        where["step"] = step_of(wizard)
        try:
            yield wizard
        finally:
            if entered := not wizard._closed and (now := wizard.model_dump_json()) != start:  # noqa: SLF001
                form.set("wizard", now)
            last.set("_open", [wizard.entered.name, where] if entered else None)


def step_of(wizard: Wizard) -> int:
    return min(max(links.number("step") or 1, 1), wizard.reached)


def left_open() -> tuple[str, dict[str, int]] | None:
    """Return the name and the URL's query of the wizard that this person was last in, if they entered anything."""
    found = _last().get("_open")
    return (found[0], found[1]) if found else None


def _last() -> Form:
    return Form("task:last")


def _fresh(source: dict[str, int]) -> Wizard:
    if "edit" in source:
        return _of(tasks.get(source["edit"]).draft, source["edit"])
    if "copy" in source:
        return _of(tasks.copy_of(source["copy"]))
    today = datetime.now(zone()).date().isoformat()
    wizard = Wizard(entered=TaskDraft(name=tasks.free_name(_("Evaluation {date}", date=today))))
    if "set" in source:
        versions = sets.versions(source["set"])
        wizard.enter(set_version_ids=tuple(version.id for version in versions[:1]))
        wizard.uncommitted = [] if versions else [source["set"]]
    elif "recorded" in source:
        wizard.enter(set_version_ids=(source["recorded"],))
        if column := tasks.guess_column(recorded.OUTPUT, tasks.headers(wizard.entered)):
            wizard.baseline, wizard.reached = VariantDraft(name=column, column=column), _EVALUATORS_STEP
    return wizard


def connection_of(variant: VariantDraft | None) -> agents.Connection | None:
    if variant and variant.agent_version_id:
        return agents.version(variant.agent_version_id).connection
    return variant.inline.connection if variant and variant.inline else None


def _of(draft: TaskDraft, task_id: int | None = None) -> Wizard:
    baseline, others = next(iter(draft.variants), None), draft.variants[1:]
    wizard = Wizard(entered=draft, task_id=task_id, baseline=baseline, judge_pairs=draft.pairwise is not None)
    wizard.plays_user = draft.user is not None
    wizard.pairwise = wizard.first_pairwise = draft.pairwise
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
    """Return the baseline with the row's model or prompt, so that a later change of agent carries over."""
    changes = baseline.override.model_dump(exclude_defaults=True) | row.override.model_dump(exclude_defaults=True)
    return baseline.model_copy(
        update={"name": row.name, "name_follows": row.name_follows, "override": Override(**changes)}
    )
