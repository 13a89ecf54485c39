"""What a task ran with, as its plan froze it. A plan holds no key."""

from dataclasses import dataclass
from datetime import datetime
from typing import Any

from core import tasks
from core.agents import HOOK_NAMES, Hook
from core.evaluators import Pairwise, Source, Spec
from core.tasks import PlannedEvaluator, PlannedModel, PlannedVariant, Task
from core.tasks.plan import PlannedUser
from core.text import as_json
from core.translations import _


@dataclass(frozen=True)
class Setting:
    name: str
    value: str | int
    #: A prompt, code or JSON, which is shown with its lines as they are.
    long: bool = False


@dataclass(frozen=True)
class SettingGroup:
    title: str
    settings: list[Setting]


def configuration(task: Task) -> list[SettingGroup]:
    plan = task.plan
    parts = [SettingGroup(_("Task"), _task(task))]
    parts += [SettingGroup(_("Variant: {name}", name=each.name), _variant(each)) for each in plan.variants]
    parts += [SettingGroup(_("Simulated user"), _user(plan.user))] if plan.user else []
    parts += [SettingGroup(_("Evaluator: {name}", name=each.name), _evaluator(each)) for each in plan.scorers.values()]
    if judge := plan.pairwise:
        parts.append(
            SettingGroup(_("Pairwise judge"), [*_how_it_scores(judge.spec, judge.model), _mapping(judge.mapping)])
        )
    return [SettingGroup(part.title, [setting for setting in part.settings if setting.value != ""]) for part in parts]


def _task(task: Task) -> list[Setting]:
    plan, gates = task.plan, task.plan.gates.overlaid(task.plan.flags)
    sample = plan.sample and _("{n:,} conversations, seed {seed}", n=plan.sample.conversations, seed=plan.sample.seed)
    if plan.sample and plan.trials:
        sample = _("{n:,} cases with all their trials, seed {seed}", n=plan.sample.conversations, seed=plan.sample.seed)
    return [
        Setting(_("Name"), task.name),
        Setting(_("Description"), task.description),
        Setting(_("Release label"), task.draft.label),
        Setting(_("Status"), str(tasks.STATUS_NAMES[task.status])),
        *(Setting(_("Set"), f"{planned.name} v{planned.number}") for planned in plan.sets),
        Setting(_("Filter"), _values(plan.filter)),
        Setting(_("Random sample"), sample or ""),
        Setting(_("Scenarios") if plan.user else _("Cases"), task.cases),
        Setting(_("Conversations"), "" if plan.user else task.conversations),
        Setting(_("Repeats"), plan.repeats),
        Setting(_("Trials of one case, by column"), plan.trials or ""),
        Setting(_("Concurrency"), plan.concurrency),
        Setting(_("Stop when it's clear"), _("Yes") if plan.early_stop else ""),
        Setting(_("Cases left out by that"), task.cases_left or ""),
        Setting(_("Cases that must pass"), _values(plan.must_pass)),
        Setting(_("Least pass rate"), "" if gates.fail_under is None else f"{gates.fail_under * 100:.6g}%"),
        Setting(_("Not worse than"), _("The previous run") if gates.against_previous else gates.baseline or ""),
        Setting(_("Started by"), task.created_by),
        Setting(_("Started at"), _time(task.started_at)),
        Setting(_("Finished at"), _time(task.finished_at)),
        Setting(_("Re-scored at"), _time(plan.rescored_at)),
    ]


def _values(chosen: tasks.CaseFilter | None) -> str:
    return f"{chosen.column}: " + ", ".join(each or _("(blank)") for each in chosen.values) if chosen else ""


def _variant(variant: PlannedVariant) -> list[Setting]:
    settings = [Setting(str(title), value, long) for title, value, long in variant.settings()]
    if connection := variant.connection:
        settings += [Setting(str(HOOK_NAMES[name]), _hook(hook), long=True) for name, hook in connection.hooks.items()]
        settings.append(Setting(_("One conversation at a time"), _("Yes") if connection.serial else ""))
    return settings


def _hook(hook: Hook) -> str:
    """Describe a hook. Its headers stay out, as an agent's do."""
    variables = [f"{name} ← {path}" for name, path in hook.output.items()]
    return "\n".join(filter(None, [f"{hook.method} {hook.url}", as_json(hook.body, indent=2), *variables]))


def _user(user: PlannedUser) -> list[Setting]:
    return [
        *_model(user.model, {}),
        Setting(_("Turn limit"), user.max_turns),
        Setting(_("Persona"), user.persona, long=True),
        Setting(_("Checked for its own mistakes"), _("Yes") if user.check else _("No")),
    ]


def _evaluator(evaluator: PlannedEvaluator) -> list[Setting]:
    spec, scale = evaluator.spec, evaluator.spec.scale
    settings = [
        Setting(_("Kind"), str(spec.label)),
        Setting(_("Version"), evaluator.number or ""),
        Setting(_("Deleted since"), _("Yes") if evaluator.deleted else ""),
        Setting(_("Scope"), _("Whole conversation") if spec.scope == "conversation" else ""),
        Setting(_("Range"), _("{low} to {high}", low=f"{scale.low:g}", high=f"{scale.high:g}")),
        Setting(_("Passes at"), f"{'≤' if scale.lower_is_better else '≥'} {scale.pass_mark:g}"),
        Setting(_("Counts towards the verdict"), _("No") if scale.report_only else _("Yes")),
        Setting(_("Must pass"), _("Yes") if evaluator.must_pass else ""),
        _mapping(evaluator.mapping),
    ]
    return [*settings, *_how_it_scores(spec, evaluator.model)]


def _how_it_scores(spec: Spec | Pairwise, model: PlannedModel | None) -> list[Setting]:
    details = [Setting(str(title), text, long=True) for title, text in spec.details()]
    if model is None:
        return details
    parameters = spec.model_dump(include={"max_tokens", "temperature", "top_p"}, exclude_none=True)
    return [*_model(model, parameters), *details]


def _model(model: PlannedModel, parameters: dict[str, Any]) -> list[Setting]:
    return [
        Setting(_("Model"), " · ".join(dict.fromkeys((model.name, model.endpoint.model)))),
        Setting(_("Address"), model.endpoint.url),
        Setting(_("Parameters"), as_json(parameters | model.endpoint.extra)),
    ]


def _mapping(mapping: dict[str, Source]) -> Setting:
    return Setting(_("Inputs"), ", ".join(f"{name} ← {source.name}" for name, source in mapping.items()))


def _time(moment: datetime | None) -> str:
    return f"{moment:%Y-%m-%d %H:%M} UTC" if moment else ""
