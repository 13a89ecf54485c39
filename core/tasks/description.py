"""A task as users write it, and the one reader of that. It names only stored things: `task_file.py` allows more."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, TypeVar

from pydantic import BaseModel, Field, JsonValue

from core import agents, caller, channels, evaluators, limits, llm, sets
from core.errors import AssayError, unknown_key, validated, within
from core.evaluators.kinds import Definition, PromptKeys
from core.evaluators.recorded import AnswerPart
from core.tasks import stored
from core.tasks.draft import (
    EvaluatorDraft,
    InlineAgent,
    InlineModel,
    PairwiseDraft,
    Recipient,
    TaskDraft,
    TaskSettings,
    UserDraft,
    UserSettings,
    VariantDraft,
)
from core.tasks.planner import check_size
from core.translations import Message, msg
from core.written import Part

Shape = TypeVar("Shape", bound=BaseModel)


class Override(Part):
    model: str | None = None
    prompt: str | None = None
    parameters: dict[str, JsonValue] = {}


class Variant(Part):
    """Its outputs come from an agent, a column of the set, or an earlier task."""

    name: str | None = None
    agent: str | None = Field(None, description="NAME or NAME@VERSION.")
    column: str | None = None
    task: str | None = Field(None, description="The name of a completed task, whose outputs are used with no call.")
    variant: str | None = Field(None, description="The name of that task's variant. By default, its first.")
    columns: dict[AnswerPart, str | None] = Field(
        {}, description="The columns with the rest of a recorded answer. Beside actual_output, their names suffice."
    )
    tool_error: str | None = Field(None, description="A regular expression. A call whose result matches has failed.")
    override: Override = Override()
    inputs: dict[str, str] = Field({}, description="The agent's input field to a column's header.")


class OutputField(Part):
    output: str


class Mapped(Part):
    map: dict[str, str | OutputField] = Field({}, description="A variable to a column's header or an output field.")


class Scoring(Definition, Mapped):
    """A stored `evaluator` that needs a name or a map, or one that is defined here."""

    name: str = ""
    evaluator: str | None = Field(None, description="NAME or NAME@VERSION.")
    must_pass: bool = Field(False, description="One result that doesn't pass it fails the gate.")


class Pairwise(PromptKeys, Mapped):
    every_pair: bool = False


class User(UserSettings):
    """A model that plays the person, which makes every case a scenario."""

    model: str | None = Field(None, description="A stored model's name. By default, the server's default model.")


class Description(TaskSettings):
    name: str
    set: str | list[str] = Field(description="NAME or NAME@VERSION, or a list of those.")
    variants: list[Variant] = Field(description="The first is the baseline.")
    evaluators: list[str | Scoring] = []
    pairwise: Pairwise | None = None
    user: User | None = None
    notify: list[str] = Field([], description="The names of the channels to tell.")


class _TasksKeys(Mapped, coerce_numbers_to_str=True):
    """The keys of an evaluator that belong to the task, and not to its spec."""

    name: str = ""
    evaluator: str | None = None
    model: str | dict[str, Any] | None = None
    must_pass: bool = False


class DescriptionReader:
    """Turns a description into a draft."""

    #: Of its refusals.
    code = "invalid_request"
    #: Where `code` files are looked for. A request has no key that names one.
    folder = Path()

    def draft(self, given: Description) -> TaskDraft:
        fields = given.model_dump(include=set(TaskSettings.model_fields), exclude_none=True) | {
            "name": given.name,
            "variants": [self._variant(variant, number) for number, variant in enumerate(given.variants, 1)],
            "evaluators": self.evaluator_drafts(given.evaluators or []),
            "pairwise": None if given.pairwise is None else self._pairwise(_keys(given.pairwise)),
            "user": None if given.user is None else self._user(given.user),
            "notify": self._recipients(given.notify),
        }
        check_size(draft := self.valid(TaskDraft, fields))
        entries = given.set if isinstance(given.set, list) else [given.set]
        limits.check("max_task_sets", len(entries), msg("Sets in a task"))
        return draft.model_copy(update={"set_version_ids": tuple(self.set_version(entry).id for entry in entries)})

    def evaluator_drafts(self, entries: Iterable[Any]) -> list[EvaluatorDraft]:
        return [self._evaluator(entry, number) for number, entry in enumerate(entries, 1)]

    def spec(self, definition: Definition) -> evaluators.Spec:
        """Return the spec of an evaluator that is to be stored."""
        keys = _keys(definition)
        return self._spec(keys.pop("model", None), keys)[0]

    def set_version(self, entry: Any) -> sets.SetVersion:
        return sets.by_reference(entry)

    def agent(self, given: Any) -> tuple[int | None, InlineAgent | None]:
        return None if given is None else agents.by_reference(given).id, None

    def model(self, given: Any) -> tuple[int | None, InlineModel | None]:
        return None if given is None else llm.model_named(given).id, None

    def service(self, keys: dict[str, Any]) -> tuple[dict[str, Any], str]:
        """Return an inline service's keys without its secrets, and the slot that those are kept under."""
        raise AssayError("invalid_evaluator", msg("Save the service as an evaluator, and name that here."))

    def recipient(self, given: Any) -> Recipient:
        return Recipient(channel_id=channels.named(given).id)

    def misplaced(self, key: str, problem: Message) -> AssayError:
        return AssayError("invalid_evaluator", problem)

    def valid(self, shape: type[Shape], given: Any, where: str = "") -> Shape:
        return validated(shape, given, self.code, where)

    def _variant(self, given: Variant, number: int) -> VariantDraft:
        usual = given.agent if isinstance(given.agent, str) else given.task
        name = given.name or given.column or usual or f"variant {number}"
        with within(name):
            version_id, inline = self.agent(given.agent)
            fields = given.model_dump(include={"column", "columns", "tool_error", "override", "inputs"})
            fields |= {"task_id": stored.named(given.task).id if given.task else None, "task_variant": given.variant}
            return self.valid(VariantDraft, fields | {"name": name, "agent_version_id": version_id, "inline": inline})

    def _evaluator(self, entry: Any, number: int) -> EvaluatorDraft:
        keys = _keys(entry) if isinstance(entry, dict | BaseModel) else {"evaluator": entry}
        own, rest = self._split(keys, f"evaluators.{number - 1}")
        usual = rest.get("template") or _function_name(rest.get("python")) or f"evaluator {number}"
        name = own.name or ("" if own.evaluator else str(usual))
        fields: dict[str, Any] = {"name": name, "mapping": _mapping(own), "must_pass": own.must_pass}
        with within(name or own.evaluator or ""):
            if not own.evaluator:
                rest, slot = self.service(rest) if rest.get("url") is not None else (rest, None)
                spec, model = self._spec(own.model, rest)
                return EvaluatorDraft(spec=spec, model=model, slot=slot, **fields)
            for key in [*map(str, rest), *(["model"] if own.model else [])]:
                raise self.misplaced(key, msg("A stored evaluator takes a name and a map, but no {key}.", key=key))
            return EvaluatorDraft(version_id=evaluators.by_reference(own.evaluator).id, **fields)

    def _spec(self, model: Any, keys: dict[str, Any]) -> tuple[evaluators.Spec, InlineModel | None]:
        if isinstance(keys.get("embedding"), str | dict):
            if model:
                raise self.misplaced("model", msg("“embedding” names the model, so leave out “model”."))
            model, keys = keys["embedding"], keys | {"embedding": True}
        spec = evaluators.from_task_file(keys, self.folder, caller.current().language)
        if spec.asks_model:
            model_id, inline = self.model(model)
            return spec.model_copy(update={"model_id": model_id}), inline
        if model:
            raise self.misplaced("model", msg("Only a judge takes a model."))
        return spec, None

    def _pairwise(self, keys: dict[str, Any]) -> PairwiseDraft:
        own, rest = self._split(keys, "pairwise")
        with within("pairwise"):
            for key in sorted(own.model_fields_set & {"name", "evaluator", "must_pass"}):
                raise unknown_key(key)
            fields = {"every_pair": rest.pop("every_pair", False), "mapping": _mapping(own)}
            model_id, model = self.model(own.model)
            spec = evaluators.pairwise_from_task_file(rest, self.folder, caller.current().language)
            return self.valid(
                PairwiseDraft, fields | {"spec": spec.model_copy(update={"model_id": model_id}), "model": model}
            )

    def _user(self, given: User) -> UserDraft:
        with within("user"):
            model_id, model = self.model(given.model)
        return UserDraft(**given.model_dump(exclude={"model"}), model_id=model_id, model=model)

    def _recipients(self, given: Any) -> list[Recipient]:
        listed = given if isinstance(given, list) else [given] if given else []
        limits.check("max_task_channels", len(listed), msg("Channels of a task"))
        with within("notify"):
            return list(dict.fromkeys(map(self.recipient, listed)))

    def _split(self, keys: dict[str, Any], where: str) -> tuple[_TasksKeys, dict[str, Any]]:
        own = {key: keys.pop(key) for key in _TasksKeys.model_fields if key in keys}
        return self.valid(_TasksKeys, own, where), keys


def _keys(given: BaseModel | dict[str, Any]) -> dict[str, Any]:
    return given.model_dump(exclude_defaults=True) if isinstance(given, BaseModel) else dict(given)


def _mapping(given: Mapped) -> dict[str, evaluators.Source]:
    return {
        variable: evaluators.Source("column", to) if isinstance(to, str) else evaluators.Source("output", to.output)
        for variable, to in given.map.items()
    }


def _function_name(target: object) -> str:
    """Return the name of a function, or of its file if that says more."""
    place, _, name = str(target or "").rpartition(":")
    return Path(place).stem if name == "evaluate" and place else name
