"""Reads a task file: the one place where a task may name a local file or an environment variable."""

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar
from uuid import uuid4

from pydantic import BaseModel, Field

from core import agents, caller, evaluators, limits, llm, sets
from core.access import requires
from core.caller import Role
from core.errors import AssayError, validated, within
from core.tasks.draft import (
    CaseFilter,
    EvaluatorDraft,
    Frozen,
    InlineAgent,
    InlineModel,
    PairwiseDraft,
    Sample,
    TaskDraft,
    VariantDraft,
)
from core.tasks.keys import Keyring
from core.tasks.planning import check_size
from core.tasks.task_yaml import parsed
from core.translations import Message, msg

Shape = TypeVar("Shape", bound=BaseModel)
Remark = Callable[[Message], object]


class _SetFile(Frozen):
    file: str
    sheets: list[str] | str = []
    map: dict[str, str | None] = {}
    encoding: str | None = None


class _Variant(Frozen):
    name: str | None = None
    agent: str | dict[str, Any] | None = None
    column: str | None = None
    override: agents.Override = agents.Override()
    inputs: dict[str, str] = {}


class _Output(Frozen):
    output: str


class _Scoring(Frozen):
    """The keys of an evaluator that are the task's business."""

    name: str = ""
    #: A stored evaluator that needs a name or a map.
    evaluator: str | None = None
    model: str | dict[str, Any] | None = None
    map: dict[str, str | _Output] = {}


class _File(Frozen):
    name: str | None = None
    description: str = ""
    label: str = ""
    set: Any
    filter: CaseFilter | None = None
    sample: Sample | None = None
    variants: list[_Variant]
    evaluators: list[Any] | None = None
    pairwise: dict[str, Any] | None = None
    concurrency: int | None = Field(default=None, ge=1)
    repeats: int = Field(default=1, ge=1)
    token_budget: int | None = None


@requires(Role.ADMIN)
def read_task_file(
    path: Path, *, outputs: Sequence[Path] = (), remark: Remark = lambda message: None
) -> tuple[TaskDraft, Keyring]:
    """A file named in `set` becomes a stored set, after all else has been read. `remark` hears how it was understood.

    `outputs` are the files that the caller is going to write.
    """
    _check_spared(path, outputs)
    file = _validated(_File, parsed(path))
    reader = _Reader(path.parent)
    given = file.model_dump(
        include={"description", "label", "filter", "sample", "concurrency", "repeats", "token_budget"},
        exclude_none=True,
        exclude_unset=True,
    )
    given |= {
        "name": file.name or path.stem,
        "filter": file.filter,
        "variants": [reader.variant(variant, number) for number, variant in enumerate(file.variants, 1)],
        "evaluators": [reader.evaluator(entry, number) for number, entry in enumerate(file.evaluators or [], 1)],
        "pairwise": None if file.pairwise is None else reader.pairwise(file.pairwise),
    }
    draft = _validated(TaskDraft, given)
    check_size(draft)
    entries = file.set if isinstance(file.set, list) else [file.set]
    limits.check("max_task_sets", len(entries), msg("Sets in a task"))
    versions = tuple(reader.set_version(entry, outputs, remark).id for entry in entries)
    return draft.model_copy(update={"set_version_ids": versions}), reader.keyring


class _Reader:
    def __init__(self, folder: Path) -> None:
        self._folder, self._language = folder, caller.current().language
        self.keyring = Keyring()

    def set_version(self, entry: Any, outputs: Sequence[Path], remark: Remark) -> sets.SetVersion:
        if isinstance(entry, str) and not entry.lower().endswith(
            tuple(f".{end.lstrip('.')}" for end in sets.EXTENSIONS)
        ):
            return sets.by_reference(entry)
        given = _validated(_SetFile, {"file": entry} if isinstance(entry, str) else entry, "set")
        sheets = [given.sheets] if isinstance(given.sheets, str) else given.sheets
        _check_spared(self._folder / given.file, outputs)
        return sets.from_file(
            self._folder / given.file, sheets=sheets, mapping=given.map, remark=remark, encoding=given.encoding
        )

    def variant(self, given: _Variant, number: int) -> VariantDraft:
        name = given.name or given.column or (given.agent if isinstance(given.agent, str) else f"variant {number}")
        with within(name):
            return VariantDraft(
                name=name,
                agent_version_id=agents.by_reference(given.agent).id if isinstance(given.agent, str) else None,
                inline=self._agent(given.agent) if isinstance(given.agent, dict) else None,
                column=given.column,
                override=given.override,
                inputs=given.inputs,
            )

    def evaluator(self, entry: Any, number: int) -> EvaluatorDraft:
        entry = entry if isinstance(entry, dict) else {"evaluator": entry}
        own, rest = _split(entry, f"evaluators.{number - 1}")
        name = own.name or ("" if own.evaluator else str(rest.get("template") or f"evaluator {number}"))
        with within(name or own.evaluator or ""):
            if own.evaluator:
                _validated(Frozen, rest | ({"model": own.model} if own.model else {}))
                return EvaluatorDraft(
                    name=name, version_id=evaluators.by_reference(own.evaluator).id, mapping=_mapping(own)
                )
            spec = evaluators.from_task_file(rest, self._folder, self._language)
            if not isinstance(spec, evaluators.Judge):
                _validated(Frozen, {"model": own.model} if own.model else {})
                return EvaluatorDraft(name=name, spec=spec, mapping=_mapping(own))
            model_id, model = self._model(own.model)
            return EvaluatorDraft(
                name=name, spec=spec.model_copy(update={"model_id": model_id}), model=model, mapping=_mapping(own)
            )

    def pairwise(self, entry: Mapping[str, Any]) -> PairwiseDraft:
        own, rest = _split(entry, "pairwise")
        with within("pairwise"):
            _validated(Frozen, own.model_dump(include={"name", "evaluator"}, exclude_unset=True))
            every_pair = rest.pop("every_pair", False)
            model_id, model = self._model(own.model)
            spec = evaluators.pairwise_from_task_file(rest, self._folder, self._language).model_copy(
                update={"model_id": model_id}
            )
            return _validated(
                PairwiseDraft, {"spec": spec, "model": model, "mapping": _mapping(own), "every_pair": every_pair}
            )

    def _agent(self, given: dict[str, Any]) -> InlineAgent:
        fields = dict(given)
        variables = _key_variables(fields.pop("api_key_env", None))
        connection, keys = agents.from_task_file(fields)
        inline = InlineAgent(connection=connection, slot=uuid4().hex)
        self.keyring.add(inline.slot, connection.url, keys, variables)
        return inline

    def _model(self, given: str | dict[str, Any] | None) -> tuple[int | None, InlineModel | None]:
        if not isinstance(given, dict):
            return (None if given is None else llm.model_named(given).id), None
        fields = dict(given)
        variables = _key_variables(fields.pop("api_key_env", None))
        rates = {name: fields.pop(name, None) for name in ("requests_per_minute", "tokens_per_minute")}
        endpoint, keys = llm.read_endpoint(fields, "invalid_task_file", "model")
        inline = _validated(InlineModel, rates | {"endpoint": endpoint, "slot": uuid4().hex}, "model")
        self.keyring.add(inline.slot, endpoint.url, keys, variables)
        return None, inline


def _check_spared(source: Path, outputs: Sequence[Path]) -> None:
    for output in outputs:
        if output.exists() and source.exists() and output.samefile(source):
            own = msg("{path} is this task's input, and would be overwritten. Give another name.", path=str(output))
            raise AssayError("file_error", own)


def _split(entry: Mapping[str, Any], where: str) -> tuple[_Scoring, dict[str, Any]]:
    own = _validated(_Scoring, {key: value for key, value in entry.items() if key in _Scoring.model_fields}, where)
    return own, {key: value for key, value in entry.items() if key not in _Scoring.model_fields}


def _mapping(given: _Scoring) -> dict[str, evaluators.Source]:
    return {
        variable: evaluators.Source("column", to) if isinstance(to, str) else evaluators.Source("output", to.output)
        for variable, to in given.map.items()
    }


def _key_variables(given: Any) -> dict[str, str]:
    """One variable for the main key, or one for each key by its name."""
    if isinstance(given, dict):
        return {str(name): str(variable) for name, variable in given.items()}
    return {} if given is None else {llm.MAIN_KEY: str(given)}


def _validated(shape: type[Shape], given: Any, where: str = "") -> Shape:
    return validated(shape, given, "invalid_task_file", where)
