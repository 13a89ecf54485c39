"""A task's figures. Each is read when it is first asked for, so that a page pays only for what it shows."""

from dataclasses import dataclass, replace
from functools import cached_property

from core import tasks
from core.annotation.audit import Audit, audit
from core.reports.comparison import Comparison, Preferences, comparisons, preferences
from core.reports.performance import Performance, performance
from core.reports.rates import Labelling, Rate, Stability, labelling, rates, stability, whole_conversations
from core.reports.scores import Scores, scores
from core.reports.verdict_counts import Basis
from core.tasks import Plan, Spending, Task


@dataclass(frozen=True)
class Report:
    task: Task
    basis: Basis
    labelling: Labelling

    @property
    def plan(self) -> Plan:
        return self.task.plan

    @property
    def names(self) -> list[str]:
        """Of the variants."""
        return [variant.name for variant in self.plan.variants]

    @property
    def partial(self) -> bool:
        return self.task.status != "completed"

    @property
    def expected(self) -> int:
        """The results that it has when it is complete."""
        return self.task.cases * self.plan.repeats * len(self.plan.variants)

    @cached_property
    def other(self) -> "Report | None":
        """The same on the other basis, where the machine and people have both given verdicts."""
        if not (self.labelling.labelled and self.plan.deciding):
            return None
        return replace(self, basis=Basis.MACHINE if self.basis is Basis.PEOPLE else Basis.PEOPLE)

    @property
    def machine(self) -> "Report":
        """The same on the machine's verdicts."""
        return self if self.basis is Basis.MACHINE else self.other or replace(self, basis=Basis.MACHINE)

    @property
    def bases(self) -> list["Report"]:
        return [self, self.other] if self.other else [self]

    @cached_property
    def rates(self) -> list[Rate]:
        return rates(self.task, self.basis)

    @cached_property
    def whole_conversations(self) -> list[Rate]:
        """Empty when every case stands alone."""
        return whole_conversations(self.task, self.basis) if self.task.conversations < self.task.cases else []

    @cached_property
    def stability(self) -> list[Stability]:
        """Empty without repeats."""
        return stability(self.task, self.basis) if self.plan.repeats > 1 else []

    @cached_property
    def scores(self) -> list[Scores]:
        return scores(self.task)

    @cached_property
    def comparisons(self) -> list[Comparison]:
        return comparisons(self.task, self.basis)

    @cached_property
    def preferences(self) -> list[Preferences]:
        return preferences(self.task)

    @cached_property
    def performance(self) -> list[Performance]:
        return performance(self.task)

    @cached_property
    def audit(self) -> Audit | None:
        """None until somebody checks the judge."""
        return audit(self.task.id)

    @cached_property
    def spending(self) -> Spending:
        return tasks.spending(self.task.id)


def report(task_id: int, basis: Basis | None = None) -> Report:
    """By default it is corrected by people, once they have given a verdict."""
    task = tasks.get(task_id)
    by_people, labels = not task.plan.deciding, labelling(task)
    return Report(task, basis or (Basis.PEOPLE if by_people or labels.labelled else Basis.MACHINE), labels)
