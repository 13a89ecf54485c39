"""Writes a task as a task file that keeps every setting, and no key."""

from typing import Any

import yaml

from core import agents, channels, evaluators, llm, sets
from core.access import requires
from core.caller import Role
from core.store.database import reading
from core.tasks import stored
from core.tasks.draft import EvaluatorDraft, InlineModel, TaskDraft, TaskSettings, VariantDraft
from core.tasks.keys import Keyring


@requires(Role.EDITOR)
def as_task_file(task_id: int) -> str:
    """Return the task as a task file. Stored things are named with their versions, and inline ones written out."""
    with reading() as session:
        row = stored.TASKS.get(session, task_id)
    task, keyring = stored.task_of(row), Keyring.unsealed(row.sealed_keys)
    draft = task.draft
    reused = {each.task_id: each.task_name for each in task.plan.reused.values()} if task.frozen_plan else {}
    named = [f"{version.set_name}@{version.number}" for version in map(sets.version, draft.set_version_ids)]
    file: dict[str, Any] = {
        "name": draft.name,
        **draft.model_dump(mode="json", include=set(TaskSettings.model_fields)),
        "gates": draft.gates and draft.gates.model_dump(exclude_defaults=True),
        "set": named[0] if len(named) == 1 else named,
        "variants": [_variant(variant, keyring, reused) for variant in draft.variants],
        "evaluators": [_evaluator(evaluator, keyring) for evaluator in draft.evaluators],
        "notify": _recipients(draft, keyring),
    }
    if pairwise := draft.pairwise:
        file["pairwise"] = _given(
            {
                "model": _model(pairwise.spec.model_id, pairwise.model, keyring),
                "every_pair": pairwise.every_pair,
                "map": _map(pairwise.mapping),
            }
        ) | evaluators.pairwise_to_task_file(pairwise.spec)
    file = _given(file)
    if user := draft.user:
        model = _given({"model": _model(user.model_id, user.model, keyring)})
        file["user"] = model | {"max_turns": user.max_turns} | _given({"persona": user.persona, "check": user.check})
    return yaml.safe_dump(file, allow_unicode=True, sort_keys=False, width=120)


def _variant(variant: VariantDraft, keyring: Keyring, known: dict[int, str]) -> dict[str, Any]:
    """`known` names the tasks that it reused, which may have been deleted since."""
    agent: Any = None
    if variant.inline:
        connection = variant.inline.connection
        agent = agents.to_task_file(connection) | _key_variables(keyring, variant.inline.slot, connection.url)
    elif variant.agent_version_id:
        version = agents.version(variant.agent_version_id)
        agent = f"{version.name}@{version.number}"
    override = variant.override.model_dump(mode="json", exclude_defaults=True)
    own = variant.model_dump(include={"column", "columns", "tool_error"})
    if variant.task_id:
        own |= {"task": known.get(variant.task_id) or stored.get(variant.task_id).name, "variant": variant.task_variant}
    return _given({"name": variant.name, "agent": agent, **own, "override": override, "inputs": variant.inputs})


def _evaluator(draft: EvaluatorDraft, keyring: Keyring) -> str | dict[str, Any]:
    own = _given({"name": draft.name, "map": _map(draft.mapping), "must_pass": draft.must_pass})
    if draft.spec is None:
        version = evaluators.version(draft.version_id or 0)
        reference = f"{version.name}@{version.number}"
        return {"evaluator": reference} | own if own else reference
    if draft.spec.asks_model:
        own |= _given({"model": _model(draft.spec.stored_model_id, draft.model, keyring)})
    if isinstance(draft.spec, evaluators.Service):
        own |= _key_variables(keyring, draft.slot or "", draft.spec.url)
    written = own | evaluators.to_task_file(draft.spec)
    if "embedding" in written and "model" in written:
        written["embedding"] = written.pop("model")
    return written


def _recipients(draft: TaskDraft, keyring: Keyring) -> list[str | dict[str, str]]:
    names = {channel.id: channel.name for channel in channels.listed()}
    found: list[str | dict[str, str]] = [names[each.channel_id] for each in draft.notify if each.channel_id in names]
    webhooks = [keyring.variables(each.slot, each.origin).get("url") for each in draft.notify if each.origin]
    return found + [{"webhook_env": variable or f"WEBHOOK_URL_{n}"} for n, variable in enumerate(webhooks, 1)]


def _model(model_id: int | None, inline: InlineModel | None, keyring: Keyring) -> Any:
    if inline is None:
        return llm.model(model_id).name if model_id and model_id > 0 else None
    fields = inline.endpoint.model_dump(mode="json", exclude_defaults=True)
    rates = inline.model_dump(exclude={"endpoint", "slot"}, exclude_none=True)
    return fields | rates | _key_variables(keyring, inline.slot, inline.endpoint.url)


def _key_variables(keyring: Keyring, slot: str, url: str) -> dict[str, Any]:
    """Name the environment variable of each key, making one up for a key that was typed into the file."""
    variables = {name: f"AGENT_{name.upper()}" for name in keyring.keys(slot, url)} | keyring.variables(slot, url)
    return _given({"api_key_env": variables[llm.MAIN_KEY] if list(variables) == [llm.MAIN_KEY] else variables})


def _map(mapping: dict[str, evaluators.Source]) -> dict[str, Any]:
    return {name: to.name if to.kind == "column" else {"output": to.name} for name, to in mapping.items()}


def _given(fields: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in fields.items() if value}
