"""The kinds of evaluator, and the keys that describe one in a task file or a request."""

from typing import Annotated, Literal, get_args

from pydantic import Field, JsonValue, TypeAdapter

from core.evaluators.code import Code
from core.evaluators.cosine import Meaning
from core.evaluators.function import PythonFunction
from core.evaluators.judge import Judge
from core.evaluators.retrieval import RetrievalMeasure
from core.evaluators.rules import Rules
from core.evaluators.service import Service
from core.evaluators.templates import Needs
from core.written import Number, Part

AnyKind = Judge | Rules | Meaning | Code | Service | PythonFunction
#: Of those that can be stored.
KindName = Literal["judge", "rules", "embedding", "code", "service"]

Spec = Annotated[AnyKind, Field(discriminator="kind")]
SPEC: TypeAdapter[Spec] = TypeAdapter(Spec)
KINDS: dict[str, type[AnyKind]] = {kind.model_fields["kind"].default: kind for kind in get_args(AnyKind)}
KIND_NAMES = {name: kind.label for name, kind in KINDS.items()}


class Rule(Part):
    op: str = Field(examples=["equals"])
    value: JsonValue = Field(None, description="By default, the reference.")
    of: str | None = Field(None, description="What it looks at. By default, `{{output}}`.", examples=["{{state}}"])
    negate: bool = False
    exact: bool = False
    match_case: bool = False
    match_width: bool = False
    spaces: Literal["trim", "ignore", "keep"] = "trim"
    min: float | None = None
    max: float | None = None
    path: str | None = Field(None, description="A JSONPath, for `json_field`. It may hold variables.")
    arguments: bool | Literal["partial"] = Field(False, description="`partial` allows more keys, at any depth.")
    ordered: bool = False
    allow_extra: bool = Field(False, description="Allow calls besides the expected ones.")
    only: list[str] = Field([], description="Look at these tools alone, in expected and actual calls.")
    ignore: list[str] = Field([], description="Leave these tools out of expected and actual calls.")
    skip_failed: bool = Field(False, description="Leave out calls that failed.")
    measure: RetrievalMeasure = Field("recall", description="Of `retrieval`.")
    k: Number | None = Field(None, description="Of `retrieval`: how many passages count. By default, all.")
    allow: list[str] = Field([], description="Of `no_personal_data`: what any answer may give, such as a hotline.")


class WrittenCriterion(Part):
    name: str
    description: str = ""
    weight: float = 1


class PromptKeys(Part):
    template: str | None = None
    prompt: str | None = None
    model: str | None = Field(None, description="A stored model's name. By default, the server's default model.")
    language: Literal["en", "zh"] | None = None
    max_tokens: Number | None = None
    temperature: float | None = None
    top_p: float | None = None
    attachments: bool | None = None


class Definition(PromptKeys):
    """One of `rules`, `source`, `url`, `embedding`, and a judge's `template`, `prompt` or `criteria`."""

    embedding: str | bool | None = Field(None, description="An embedding model's name, or true to take `model`.")
    criteria: list[WrittenCriterion | str] | None = Field(None, description="A judge scores each, in one call.")
    claims: bool | None = Field(None, description="A judge lists the claims, as the template `claims` does.")
    rules: list[Rule] | None = None
    match: Literal["all", "any"] | None = None
    source: str | None = Field(None, description="Python that defines `evaluate`.")
    url: str | None = Field(None, description="A service. It gets the variables as JSON, and answers with a `score`.")
    headers: dict[str, str] | None = Field(None, description="Of a service. `{{secret}}` stands for its key.")
    required: list[str] | None = Field(None, description="A service doesn't apply to a case that lacks one of these.")
    timeout: float | None = Field(None, description="Seconds for a service or a function.")
    retries: Number | None = None
    requests_per_minute: Number | None = None
    needs: Needs | None = None
    optional: list[str] | None = Field(None, description="Variables that a case may lack and still be judged.")
    policy: str | None = Field(None, description="Fills `{{policy}}`. By default, the column of that name does.")
    checklist_prompt: str | None = None
    process_prompt: str | None = None
    scope: Literal["turn", "conversation"] | None = Field(None, description="By default, the turn.")
    range: list[float] | None = Field(None, min_length=2, max_length=2)
    threshold: float | None = None
    lower_is_better: bool | None = None
    report_only: bool | None = None
