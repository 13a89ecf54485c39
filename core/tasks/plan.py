"""A task as it runs: every setting copied when it starts, so that no later edit changes what it meant."""

from collections.abc import Iterable, Mapping
from datetime import datetime

from core.agents import Connection
from core.errors import AssayError
from core.evaluators import Pairwise, Source, Spec
from core.evaluators.recorded import AnswerPart
from core.llm import Endpoint
from core.sets import Column
from core.tasks.draft import CaseFilter, Frozen, InlineModel, Sample, TaskGates, UserSettings
from core.tasks.variants import AnyVariant, TaskVariant
from core.translations import Message, msg


class PlannedSet(Frozen):
    set_id: int
    version_id: int
    name: str
    number: int
    #: Those of text. A task reads the attachments apart.
    columns: tuple[Column, ...]
    has_attachments: bool = False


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
    #: For an inline service.
    slot: str | None = None
    #: For a stored evaluator.
    evaluator_id: int | None = None
    number: int | None = None
    #: The stored evaluator had been deleted when the task was last re-scored. Its scores count all the same.
    deleted: bool = False
    #: Re-scoring took it off the task. Its scores are kept, but no longer count.
    retired: bool = False
    must_pass: bool = False
    #: Its place among the criteria of the judge before it, whose call scores it too.
    criterion: int | None = None


class PlannedGates(TaskGates):
    baseline_id: int | None = None

    def __bool__(self) -> bool:
        return self.fail_under is not None or self.compares

    @property
    def compares(self) -> bool:
        return self.baseline_id is not None or self.against_previous

    def checked(self) -> "PlannedGates":
        if self.baseline_id is not None and self.against_previous:
            raise AssayError("usage", msg("Compare with a named baseline or with the previous run, not with both."))
        return self

    def overlaid(self, other: "PlannedGates") -> "PlannedGates":
        """Return these gates with the other's in place of those of their kind."""
        least = self.fail_under if other.fail_under is None else other.fail_under
        return (other if other.compares else self).model_copy(update={"fail_under": least})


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


class UnreadableCells(Frozen):
    """The cells of one column of recorded answers that count as unknown."""

    part: AnswerPart
    header: str
    count: int
    #: The beginnings of the first such case's query and cell.
    query: str
    text: str

    @property
    def warning(self) -> Message:
        wanted = {
            "tool_calls": msg("a list of tool calls, in JSON or as Python prints it"),
            "context": msg("a list of passages, in JSON or as Python prints it"),
            "latency_ms": msg("a number of milliseconds"),
            "tokens": msg("a whole number"),
        }
        return msg(
            "Cells of “{header}” that count as unknown, since they aren't {wanted}: {count:,}. "
            "The first is “{text}”, for the query “{query}”.",
            wanted=wanted[self.part],
            **self.model_dump(exclude={"part"}),
        )


class EarlyStop(Frozen):
    """The task's conversations are numbered in a random order, and its figures allow for looking again and again."""

    #: The most cases, and the most conversations, that count as one cluster.
    most_cases: int = 1
    most_conversations: int = 1
    #: False once somebody has asked for the rest, or for a gate.
    may_stop: bool = True


class PlanWarning(Frozen):
    code: str
    message: Message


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
    #: The header of the column that tells which conversations are trials of one case.
    trials: str | None = None
    #: Found when it starts.
    unreadable: tuple[UnreadableCells, ...] = ()
    #: The name that was asked for, if the task got a number because that was taken.
    asked_name: str | None = None
    #: When the stored outputs were last scored with other evaluators.
    rescored_at: datetime | None = None
    must_pass: CaseFilter | None = None
    gates: PlannedGates = PlannedGates()
    #: The gates of the command that ran it. A later command checks only its own.
    flags: PlannedGates = PlannedGates()
    #: The run that it is held against as its previous one, or 0 for none. It is settled when first asked for.
    previous_id: int | None = None
    early_stop: EarlyStop | None = None
    #: Found when it starts, besides `unreadable`.
    other_warnings: tuple[PlanWarning, ...] = ()

    @property
    def warnings(self) -> list[PlanWarning]:
        cells = (PlanWarning(code="unreadable_cells", message=each.warning) for each in self.unreadable)
        return [*cells, *self.other_warnings]

    def most_in_a_cluster(self, whole_conversations: bool) -> int | None:
        """Return how many values a cluster can have, if the task's figures must stay valid under looking."""
        if (stop := self.early_stop) is None:
            return None
        return (stop.most_conversations if whole_conversations else stop.most_cases) * self.repeats

    @property
    def reused(self) -> dict[int, TaskVariant]:
        return {index: each for index, each in enumerate(self.variants) if isinstance(each, TaskVariant)}

    @property
    def headers(self) -> list[str]:
        """Return the headers of the custom columns of all its sets."""
        return headers_of(self.sets)

    @property
    def has_attachments(self) -> bool:
        return any(each.has_attachments for each in self.sets)

    @property
    def connections(self) -> dict[int, Connection]:
        """Return each variant's connection, by index. One that calls nothing has no cost, and no error to retry."""
        return {index: variant.connection for index, variant in enumerate(self.variants) if variant.connection}

    @property
    def output_columns(self) -> set[str]:
        """Return the headers of the columns that hold answers, and so say nothing about a case."""
        return {header for variant in self.variants for header in variant.answer_columns.values()}

    def knows(self, variant: int, part: AnswerPart) -> bool:
        """Return whether a variant's answers may have this part, from an agent or as recorded."""
        return variant in self.connections or part in self.variants[variant].recorded_parts

    @property
    def timed(self) -> bool:
        return any(self.knows(variant, "latency_ms") for variant in range(len(self.variants)))

    @property
    def several_runs(self) -> bool:
        """Return whether a case may have several runs, as repeats or as trials."""
        return self.repeats > 1 or self.trials is not None

    @property
    def scoring(self) -> dict[int, PlannedEvaluator]:
        """Return the evaluators in use, by index."""
        return {index: evaluator for index, evaluator in enumerate(self.evaluators) if not evaluator.retired}

    def scoring_at(self, is_last: bool) -> list[int]:
        """List the evaluators that score a turn. Those with conversation scope wait for the last."""
        return [index for index, each in self.scorers.items() if is_last or each.spec.scope == "turn"]

    @property
    def scorers(self) -> dict[int, PlannedEvaluator]:
        """Return the evaluators in use without judges' criteria, which do no scoring of their own."""
        return {index: each for index, each in self.scoring.items() if each.criterion is None}

    def judge_of(self, index: int) -> int:
        """Return the index of a criterion's judge. For any other evaluator, its own."""
        return index if (place := self.evaluators[index].criterion) is None else index - 1 - place

    @property
    def gated(self) -> range:
        """Return the variants that gates apply to: the only one, or else all but the baseline."""
        return range(min(1, len(self.variants) - 1), len(self.variants))

    @property
    def has_gates(self) -> bool:
        return bool(self.gates or self.has_must_pass)

    @property
    def has_must_pass(self) -> bool:
        return bool(self.must_pass or any(each.must_pass for each in self.scoring.values()))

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
