"""What a report calls the things that it counts, in the caller's language."""

from enum import Enum, auto

from core import tasks
from core.tasks import Plan
from core.translations import _, n_


class Nouns(Enum):
    """A task asks cases and counts their results, or holds conversations or scenarios and counts their runs."""

    CASES = auto()
    CONVERSATIONS = auto()
    SCENARIOS = auto()

    @staticmethod
    def of(*plans: Plan) -> "Nouns":
        if all(plan.user for plan in plans):
            return Nouns.SCENARIOS
        return Nouns.CASES if tasks.unit_of(*plans) == "result" else Nouns.CONVERSATIONS

    @staticmethod
    def of_cases(scenarios: bool) -> "Nouns":
        """Return those for counting a set's or a task's cases, whatever unit it is judged in."""
        return Nouns.SCENARIOS if scenarios else Nouns.CASES

    @property
    def cases(self) -> str:
        if self is Nouns.SCENARIOS:
            return _("scenarios")
        return _("cases") if self is Nouns.CASES else _("conversations")

    def n_cases(self, n: int) -> str:
        if self is Nouns.SCENARIOS:
            return n_("{n} scenario", "{n} scenarios", n)
        return n_("{n} case", "{n} cases", n) if self is Nouns.CASES else self.n_results(n)

    def n_results(self, n: int) -> str:
        if self is Nouns.CASES:
            return n_("{n} result", "{n} results", n)
        return n_("{n} conversation", "{n} conversations", n)
