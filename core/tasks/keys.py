"""The keys of agents and models that a task file defined in place. They belong to the task, and go with it."""

import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any

from core import evaluators, llm
from core.errors import AssayError
from core.evaluators import Service
from core.llm.addresses import origin
from core.store.secrets import seal, unseal
from core.tasks.draft import TaskDraft
from core.tasks.plan import PlannedEvaluator, PlannedModel
from core.translations import Message, msg


@dataclass(frozen=True)
class Keyring:
    """A task's keys, filed by slot and host so that a draft that is edited can't send one elsewhere."""

    #: Each has "keys", and under "env" the environment variables that they came from.
    entries: dict[str, dict[str, Any]] = field(default_factory=dict, repr=False)

    @staticmethod
    def unsealed(sealed: str | None) -> "Keyring":
        return Keyring(unseal(sealed))

    def sealed(self) -> str | None:
        return seal(self.entries)

    def add(self, slot: str, url: str, keys: Mapping[str, str], env: Mapping[str, str]) -> None:
        read = {name: from_environment(variable) for name, variable in env.items()}
        self.entries[_label(slot, url)] = {"keys": {**keys, **read}, "env": dict(env)}

    def reread_environment(self) -> None:
        for entry in self.entries.values():
            entry["keys"] |= {
                name: key for name, env in entry["env"].items() if (key := os.environ.get(env, "").strip())
            }

    def keys(self, slot: str, url: str) -> dict[str, str]:
        return dict(self.entries.get(_label(slot, url), {}).get("keys", {}))

    def variables(self, slot: str, url: str) -> dict[str, str]:
        return dict(self.entries.get(_label(slot, url), {}).get("env", {}))

    def covers(self, draft: TaskDraft) -> bool:
        return all(label in self.entries for label in _labels(draft))

    def kept_for(self, draft: TaskDraft) -> "Keyring":
        return Keyring({label: self.entries.get(label, {"keys": {}, "env": {}}) for label in _labels(draft)})

    def moved(self, source: TaskDraft, target: TaskDraft) -> "Keyring":
        """File one draft's keys for another that differs in its slots alone."""
        return Keyring({new: self.entries[old] for old, new in zip(_labels(source), _labels(target), strict=True)})

    def service_access(self, evaluator: PlannedEvaluator) -> llm.Access:
        if not isinstance(spec := evaluator.spec, Service):
            return llm.Access()
        if evaluator.evaluator_id:
            return evaluators.access(evaluator.evaluator_id, spec)
        return llm.Access(self.keys(evaluator.slot or "", spec.url), spec.requests_per_minute)

    def model_access(self, model: PlannedModel) -> llm.Access:
        if model.inline is None:
            return llm.model_access(model.model_id or llm.DEFAULT_MODEL_ID, model.endpoint)
        # OPENAI_API_KEY serves an inline model too, if that is on the default model's host.
        keys = self.keys(model.inline.slot, model.endpoint.url)
        keys = keys or dict(llm.model_access(llm.DEFAULT_MODEL_ID, model.endpoint).keys)
        return llm.Access(keys, model.inline.requests_per_minute, model.inline.tokens_per_minute)


def from_environment(variable: str) -> str:
    if not (key := os.environ.get(variable, "").strip()):
        raise AssayError("key_env_unset", _unset(variable))
    return key


def _unset(variable: str) -> Message:
    """Say that a variable isn't set. What doesn't look like a name may be the key itself, and stays out of the log."""
    if re.fullmatch(r"[A-Z_][A-Z0-9_]*|[A-Za-z_]+", variable):
        return msg("The environment variable {name} is not set.", name=variable)
    return msg("api_key_env names no variable that is set. It takes a variable's name, not the key.")


def _label(slot: str, url: str) -> str:
    return f"{slot} {origin(url)}"


def _labels(draft: TaskDraft) -> Iterator[str]:
    for variant in draft.variants:
        if variant.inline:
            yield _label(variant.inline.slot, variant.inline.connection.url)
    for each in draft.evaluators:
        if isinstance(each.spec, Service):
            yield _label(each.slot or "", each.spec.url)
    for part in (*draft.evaluators, draft.pairwise, draft.user):
        if part and (model := part.model):
            yield _label(model.slot, model.endpoint.url)
    yield from (_label(each.slot, each.origin) for each in draft.notify if each.origin)
