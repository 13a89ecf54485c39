"""Turns a draft into a plan, and refuses one that couldn't run or would compare nothing."""

from collections.abc import Sequence
from itertools import combinations

from core import evaluators, limits, llm, placeholders, sets
from core.errors import AssayError, NotFound, placed, within
from core.tasks.columns import named_column, no_column
from core.tasks.criteria import with_criteria
from core.tasks.draft import (
    CaseFilter,
    EvaluatorDraft,
    InlineModel,
    PairwiseDraft,
    TaskDraft,
    UserDraft,
    UserSettings,
    VariantDraft,
)
from core.tasks.gates import plan_gates
from core.tasks.keys import Keyring
from core.tasks.plan import (
    EarlyStop,
    Plan,
    PlannedEvaluator,
    PlannedGates,
    PlannedModel,
    PlannedPairwise,
    PlannedSet,
    PlannedUser,
    PlanWarning,
    headers_of,
)
from core.tasks.reuse import plan_reuse
from core.tasks.variants import PlannedVariant, TaskVariant, plan_variant
from core.translations import Message, msg


def make_plan(draft: TaskDraft, keyring: Keyring, flags: PlannedGates | None = None) -> Plan:
    """`flags` are the gates of the command that runs it."""
    check_size(draft)
    planned_sets = plan_sets(draft)
    headers = headers_of(planned_sets)
    variants = plan_variants(draft, headers, keyring)
    plan = Plan(
        sets=planned_sets,
        filter=draft.filter,
        sample=draft.sample,
        variants=variants,
        evaluators=plan_evaluators(draft.evaluators, headers, variants),
        pairwise=_pairwise(draft.pairwise, headers, variants) if draft.pairwise else None,
        user=plan_user(draft.user, headers, variants) if draft.user else None,
        concurrency=draft.concurrency,
        repeats=draft.repeats,
        trials=plan_trials(draft, headers),
        must_pass=_must_pass(draft, headers) if draft.must_pass else None,
        gates=plan_gates(draft.gates),
        flags=flags or PlannedGates(),
    )
    return _stopping_early(plan) if draft.stop_when_clear else plan


def _stopping_early(plan: Plan) -> Plan:
    if plan.has_gates or plan.flags:
        why = msg("The task doesn't stop when the answer is clear, since a gate needs every case.")
    elif len(plan.variants) < 2 or not (plan.deciding or plan.pairwise):
        why = msg("The task doesn't stop when the answer is clear, since it scores no comparison between variants.")
    else:
        return plan.model_copy(update={"early_stop": EarlyStop()})
    return plan.model_copy(update={"other_warnings": (PlanWarning(code="no_early_stop", message=why),)})


def check_size(draft: TaskDraft) -> None:
    limits.check("max_concurrency", draft.concurrency, msg("Concurrency"))
    limits.check("max_repeats", draft.repeats, msg("Repeats"))
    if draft.user:
        limits.check("max_turns", draft.user.max_turns, msg("Turns in a conversation"))
        limits.check("max_cell_characters", len(draft.user.persona), msg("Characters in a persona"))
    limits.check("max_task_sets", len(draft.set_version_ids), msg("Sets in a task"))
    limits.check("max_task_variants", len(draft.variants), msg("Variants in a task"))
    limits.check("max_task_evaluators", len(draft.evaluators), msg("Evaluators in a task"))
    limits.check("max_task_channels", len(draft.notify), msg("Channels of a task"))
    check_label(draft.label)


def check_label(label: str) -> None:
    limits.check("max_name_characters", len(label), msg("Characters in a release label"))


def plan_sets(draft: TaskDraft) -> tuple[PlannedSet, ...]:
    versions = [sets.version(version_id) for version_id in draft.set_version_ids]
    if not versions:
        raise AssayError("set_required", msg("Choose a set."))
    for first, other in combinations(versions, 2):
        if first.set_id == other.set_id:
            twice = msg("A task takes one version of each set, but “{name}” is in it twice.", name=first.set_name)
            raise AssayError("set_repeated", twice)
        _check_columns(first, other)
        _check_columns(other, first)
    planned = tuple(
        PlannedSet(
            set_id=v.set_id,
            version_id=v.id,
            name=v.set_name,
            number=v.number,
            columns=_texts(v),
            has_attachments=len(_texts(v)) < len(v.columns),
        )
        for v in versions
    )
    if draft.filter and draft.filter.column not in (headers := headers_of(planned)):
        raise no_column(draft.filter.column, headers)
    return planned


def plan_variants(draft: TaskDraft, headers: Sequence[str], keyring: Keyring) -> tuple[PlannedVariant, ...]:
    if not draft.variants:
        raise AssayError("variant_required", msg("Choose an agent, or a column that holds the outputs."))
    _check_names([variant.name for variant in draft.variants], msg("variant"))
    variants = tuple(plan_any_variant(variant, headers) for variant in draft.variants)
    for first, other in combinations(variants, 2):
        if first.identity(keyring.keys) == other.identity(keyring.keys):
            same = msg(
                "“{first}” and “{other}” are the same, so there is nothing to compare. Change or remove one.",
                first=first.name,
                other=other.name,
            )
            raise AssayError("variants_equal", same)
    return variants


def plan_any_variant(draft: VariantDraft, headers: Sequence[str]) -> PlannedVariant:
    if draft.task_id is None and draft.task_variant:
        raise AssayError("invalid_variant", placed(draft.name, msg("“variant” goes with “task”.")))
    return plan_variant(draft, headers) if draft.task_id is None else plan_reuse(draft)


def plan_trials(draft: TaskDraft, headers: Sequence[str]) -> str | None:
    if not draft.trials:
        return None
    with within(msg("Trials")):
        if draft.repeats > 1 and any(variant.column is not None for variant in draft.variants):
            twice = msg("Repeats would count one recorded answer as several trials. Set repeats to 1.")
            raise AssayError("invalid_trials", twice)
        return named_column(draft.trials, headers)


def plan_evaluators(
    drafts: Sequence[EvaluatorDraft],
    headers: Sequence[str],
    variants: Sequence[PlannedVariant],
    frozen: Sequence[PlannedModel] = (),
) -> tuple[PlannedEvaluator, ...]:
    """Plan the evaluators. `frozen` are a started task's copies of its models, which stand in for deleted ones."""
    limits.check("max_task_evaluators", len(drafts), msg("Evaluators in a task"))
    asked = (_evaluator(draft, headers, output_fields(variants), frozen) for draft in drafts)
    planned = tuple(each for evaluator in asked for each in with_criteria(evaluator))
    _check_names([evaluator.name for evaluator in planned], msg("evaluator"))
    return planned


def plan_user(draft: UserDraft, headers: Sequence[str], variants: Sequence[PlannedVariant]) -> PlannedUser:
    with within(msg("Simulated user")):
        for variant in variants:
            if variant.column is not None:
                recorded = msg("It needs an agent to talk to, but “{name}” is a column of outputs.", name=variant.name)
                raise AssayError("invalid_variant", recorded)
        if draft.model is None and draft.model_id is None and llm.default_model() is None:
            raise AssayError("model_required", msg("It needs a model. Choose one, or set OPENAI_MODEL."))
        return PlannedUser(
            **draft.model_dump(include=set(UserSettings.model_fields)),
            model=_model(draft.model_id, draft.model),
            columns={name: named_column(name, headers) for name in placeholders.variables(draft.persona)},
        )


def output_fields(variants: Sequence[PlannedVariant]) -> list[str]:
    """List the agents' named output fields, other than an answer's standard ones."""
    connections = [variant.connection for variant in variants if variant.connection]
    reported = [name for connection in connections for name in connection.reports]
    reported += [name for each in variants if isinstance(each, TaskVariant) for name in each.parts]
    reported += [evaluators.ANY_FIELD for connection in connections if connection.service.is_function]
    return [name for name in dict.fromkeys(reported) if name not in evaluators.ANSWER_FIELDS]


def _must_pass(draft: TaskDraft, headers: Sequence[str]) -> CaseFilter:
    assert draft.must_pass
    with within(msg("Must pass")):
        if not draft.must_pass.values:
            raise AssayError("invalid_must_pass", msg("Choose the values that mark a case."))
        return draft.must_pass.model_copy(update={"column": named_column(draft.must_pass.column, headers)})


def _texts(version: sets.SetVersion) -> tuple[sets.Column, ...]:
    return tuple(column for column in version.columns if not column.holds_attachments)


def _check_columns(first: sets.SetVersion, other: sets.SetVersion) -> None:
    present = {column.header for column in _texts(other)}
    if lacking := [column.header for column in _texts(first) if not column.generated and column.header not in present]:
        message = msg(
            "The sets' columns must match, but “{other}” lacks these columns of “{first}”: {columns}.",
            other=other.set_name,
            first=first.set_name,
            columns=", ".join(lacking),
        )
        raise AssayError("columns_differ", message)


def _check_names(names: Sequence[str], noun: Message) -> None:
    for index, name in enumerate(names):
        if not name.strip():
            raise AssayError("name_required", msg("Give each {noun} a name.", noun=noun))
        if name in names[:index]:
            taken = msg("Another {noun} is named “{name}”. Choose another name.", noun=noun, name=name)
            raise AssayError("name_taken", taken)


def _evaluator(
    draft: EvaluatorDraft, headers: Sequence[str], fields: Sequence[str], frozen: Sequence[PlannedModel]
) -> PlannedEvaluator:
    stored = None if draft.version_id is None else evaluators.version(draft.version_id)
    name, spec = draft.name or (stored.name if stored else ""), stored.spec if stored else draft.spec
    with within(name):
        if spec is None:
            raise AssayError("invalid_evaluator", msg("Choose a stored evaluator."))
        evaluators.check(spec)
        return PlannedEvaluator(
            name=name,
            spec=spec,
            mapping=evaluators.bind(spec, draft.mapping, headers, fields),
            model=_model(spec.stored_model_id, draft.model, frozen) if spec.asks_model else None,
            slot=draft.slot,
            must_pass=draft.must_pass,
            evaluator_id=stored.evaluator_id if stored else None,
            deleted=stored.deleted if stored else False,
            number=stored.number if stored else None,
        )


def _pairwise(draft: PairwiseDraft, headers: Sequence[str], variants: Sequence[PlannedVariant]) -> PlannedPairwise:
    with within(msg("Pairwise judge")):
        if len(variants) < 2:
            raise AssayError("variant_required", msg("It needs at least two variants to compare."))
        evaluators.check(draft.spec)
        return PlannedPairwise(
            spec=draft.spec,
            mapping=evaluators.bind(draft.spec, draft.mapping, headers, output_fields(variants)),
            model=_model(draft.spec.model_id, draft.model),
            pairs=tuple(pair for pair in combinations(range(len(variants)), 2) if draft.every_pair or pair[0] == 0),
        )


def _model(model_id: int | None, inline: InlineModel | None, frozen: Sequence[PlannedModel] = ()) -> PlannedModel:
    if inline:
        return PlannedModel(name=inline.endpoint.model, endpoint=inline.endpoint, inline=inline)
    try:
        model = llm.default_model() if model_id is None else llm.model(model_id)
    except NotFound:
        if copy := next((each for each in reversed(frozen) if each.model_id == model_id), None):
            return copy
        raise
    if model is None:
        raise AssayError("model_required", msg("A judge needs a model. Choose one, or set OPENAI_MODEL."))
    return PlannedModel(name=model.name, endpoint=model.endpoint, model_id=model.id)
