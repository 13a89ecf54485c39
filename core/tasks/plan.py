"""A task as it runs: every setting copied when it starts, so that no later edit changes what it meant."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from core.agents import Connection
from core.evaluators import Pairwise, Source, Spec
from core.llm import Endpoint
from core.sets import Column
from core.tasks.draft import CaseFilter, Frozen, InlineModel, Sample, UserSettings
from core.tasks.variants import AnyVariant


class PlannedSet(Frozen):
    set_id: int
    version_id: int
    name: str
    number: int
    columns: tuple[Column, ...]


def headers_of(sets: Iterable[PlannedSet]) -> list[str]:
    return list(dict.fromkeys(column.header for planned in sets for column in planned.columns))


class PlannedModel(Frozen):
    name: str
    endpoint: Endpoint
    #: One of these two is set.
    model_id: int | None = None
    inline: InlineModel | None = None


class PlannedEvaluator(Frozen):
    name: str
    spec: Spec
    mapping: dict[str, Source] = {}
    model: PlannedModel | None = None
    #: For a stored evaluator.
    evaluator_id: int | None = None
    number: int | None = None
    #: The stored evaluator had been deleted when the task was last re-scored. Its scores count all the same.
    deleted: bool = False
    #: Re-scoring took it off the task. Its scores are kept, but no longer count.
    retired: bool = False


class PlannedPairwise(Frozen):
    spec: Pairwise
    mapping: dict[str, Source] = {}
    model: PlannedModel
    #: Indexes of variants, the lower first.
    pairs: tuple[tuple[int, int], ...]


class PlannedUser(UserSettings):
    model: PlannedModel
    #: The persona's variables to columns' headers.
    columns: dict[str, str] = {}


class Plan(Frozen):
    sets: tuple[PlannedSet, ...]
    filter: CaseFilter | None = None
    sample: Sample | None = None
    variants: tuple[AnyVariant, ...]
    #: Scores name their evaluator by its index here, so the list only grows.
    evaluators: tuple[PlannedEvaluator, ...] = ()
    pairwise: PlannedPairwise | None = None
    #: If set, each case is a scenario, and a conversation of its own.
    user: PlannedUser | None = None
    concurrency: int
    repeats: int
    #: The name that was asked for, if the task got a number because that was taken.
    asked_name: str | None = None
    #: When the stored outputs were last scored with other evaluators.
    rescored_at: datetime | None = None

    @property
    def headers(self) -> list[str]:
        """Return the headers of the custom columns of all its sets."""
        return headers_of(self.sets)

    @property
    def connections(self) -> dict[int, Connection]:
        """Return each variant's connection, by index. One that calls nothing has no latency, cost or error to retry."""
        return {index: variant.connection for index, variant in enumerate(self.variants) if variant.connection}

    @property
    def output_columns(self) -> set[str]:
        """Return the headers of the columns that hold outputs, and so say nothing about a case."""
        return {variant.column for variant in self.variants if variant.column}

    @property
    def scoring(self) -> dict[int, PlannedEvaluator]:
        """Return the evaluators in use, by index."""
        return {index: evaluator for index, evaluator in enumerate(self.evaluators) if not evaluator.retired}

    def scoring_at(self, is_last: bool) -> list[int]:
        """List the evaluators that score a turn. Those with conversation scope wait for the last."""
        return [index for index, each in self.scoring.items() if is_last or each.spec.scope == "turn"]

    @property
    def deciding(self) -> dict[int, PlannedEvaluator]:
        """Return the evaluators in use that count towards the verdict."""
        return {index: evaluator for index, evaluator in self.scoring.items() if not evaluator.spec.scale.report_only}

    @property
    def by_conversation(self) -> bool:
        """Return whether one run of a conversation is the unit of rates, in place of the result of one turn."""
        return self.user is not None or any(each.spec.scope == "conversation" for each in self.deciding.values())

    @property
    def pairs(self) -> tuple[tuple[int, int], ...]:
        return self.pairwise.pairs if self.pairwise else ()

    def cells(self, set_id: int, cells: Mapping[str, str]) -> dict[str, str | None]:
        """Return a case row's cells, by header."""
        own = next(planned.columns for planned in self.sets if planned.set_id == set_id)
        return dict.fromkeys(self.headers) | {column.header: cells.get(column.id) for column in own}
