"""A task as it is asked for: by the wizard, a task file or the API. A draft may be incomplete."""

from pydantic import BaseModel, Field

from core.agents import Connection, Override
from core.evaluators import Pairwise, Source, Spec
from core.evaluators.recorded import AnswerPart
from core.llm import Endpoint
from core.settings import settings


class Frozen(BaseModel, frozen=True, extra="forbid", protected_namespaces=(), coerce_numbers_to_str=True):
    """The base of a draft's and a plan's parts."""


class InlineModel(Frozen):
    """A model that a task file defines in place."""

    endpoint: Endpoint
    #: Names its key among the task's own.
    slot: str
    requests_per_minute: int | None = Field(default=None, ge=1)
    tokens_per_minute: int | None = Field(default=None, ge=1)


class InlineAgent(Frozen):
    connection: Connection
    slot: str


class VariantDraft(Frozen):
    """Its outputs come from one of a stored agent, an inline agent, a column and an earlier task."""

    name: str
    agent_version_id: int | None = None
    inline: InlineAgent | None = None
    column: str | None = None
    task_id: int | None = None
    #: The name of that task's variant. By default, its first.
    task_variant: str | None = None
    #: Further columns of a recorded answer, beyond those that their names give. None takes one of those away.
    columns: dict[AnswerPart, str | None] = {}
    #: A regular expression. A call whose result matches has failed.
    tool_error: str | None = None
    override: Override = Override()
    #: The agent's input field to a column's header.
    inputs: dict[str, str] = {}
    #: Nobody typed the name, so the wizard renames it when its model, agent or column changes. None is unknown.
    name_follows: bool | None = None


class EvaluatorDraft(Frozen):
    """A stored version, or an inline spec."""

    #: By default, the stored evaluator's.
    name: str = ""
    version_id: int | None = None
    spec: Spec | None = None
    model: InlineModel | None = None
    #: Names an inline service's keys among the task's own.
    slot: str | None = None
    mapping: dict[str, Source] = {}
    must_pass: bool = False


class PairwiseDraft(Frozen):
    spec: Pairwise
    model: InlineModel | None = None
    mapping: dict[str, Source] = {}
    #: Otherwise, each variant against the baseline.
    every_pair: bool = False


class UserSettings(Frozen):
    """How a model plays the user."""

    max_turns: int = Field(default=15, ge=1, description="Of the agent's answers.")
    persona: str = Field(default="", description="How the person speaks. {{name}} is filled from that column.")
    check: bool = Field(default=False, description="Look for its own mistakes in failed conversations.")


class UserDraft(UserSettings):
    #: With neither, the default model.
    model_id: int | None = None
    model: InlineModel | None = None


class CaseFilter(Frozen):
    """Keeps the conversations in which some turn has one of these values. None is a blank cell."""

    column: str
    values: tuple[str | None, ...]


class Sample(Frozen):
    conversations: int = Field(ge=1)
    seed: int = 0


class TaskGates(Frozen):
    """What a run must meet, besides what is marked as must-pass."""

    fail_under: float | None = Field(default=None, ge=0, le=1, description="The least pass rate.")
    baseline: str | None = Field(default=None, description="The name of a task not to be worse than.")
    against_previous: bool = Field(default=False, description="Not to be worse than the last good run of its name.")


class Recipient(Frozen):
    """A stored channel, or a task file's own webhook."""

    channel_id: int | None = None
    #: Of the webhook. Its URL is a key, under this slot among the task's own.
    origin: str | None = None
    slot: str = ""


class TaskSettings(Frozen):
    """The settings that a draft, a task file, a request and an export all spell alike. One added here is in each."""

    description: str = ""
    label: str = Field(default="", description="The release that is being checked.")
    filter: CaseFilter | None = None
    sample: Sample | None = None
    concurrency: int = Field(default_factory=lambda: settings().default_concurrency, ge=1)
    repeats: int = Field(default=1, ge=1)
    trials: str | None = Field(
        default=None, description="A column. Conversations with one value in it are trials of one case."
    )
    token_budget: int | None = Field(default=None, ge=1, le=2**62)
    must_pass: CaseFilter | None = Field(default=None, description="The cases that no gate lets fail.")
    gates: TaskGates | None = None
    stop_when_clear: bool = Field(default=False, description="End once each comparison with the baseline is decided.")


class TaskDraft(TaskSettings):
    name: str = ""
    set_version_ids: tuple[int, ...] = ()
    #: The first is the baseline.
    variants: tuple[VariantDraft, ...] = ()
    evaluators: tuple[EvaluatorDraft, ...] = ()
    pairwise: PairwiseDraft | None = None
    #: Makes every case a scenario.
    user: UserDraft | None = None
    notify: tuple[Recipient, ...] = ()
    #: The task that this one copies, whose inline keys it takes.
    copied_from: int | None = None
    #: The run that its report is compared with.
    previous_task_id: int | None = None
