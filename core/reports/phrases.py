"""Figures as plain sentences, in the caller's language."""

import math
from collections.abc import Mapping, Sequence

from core import tasks
from core.annotation.must_pass import MustPass
from core.evaluators import Preference
from core.reports.between import TaskComparison, compare_measures
from core.reports.comparison import Preferences
from core.reports.differences import Difference
from core.reports.early_stop import stop_notes, stop_sentences
from core.reports.faults import erring_evaluators, idle_evaluators
from core.reports.headline import SOURCE_NAMES, Figure, Source, headline_figures
from core.reports.measures import Measure, MeasureDifference
from core.reports.notes import count_notes, trials_note, unit_note
from core.reports.nouns import Nouns
from core.reports.rates import Rate
from core.reports.report import Report
from core.reports.verdict_counts import BASIS_NAMES
from core.statistics import Interval
from core.translations import _, msg, n_

NOTHING = "–"
CONCLUSION_NAMES = {"better": msg("Better"), "worse": msg("Worse"), "unclear": msg("No clear difference")}
RESCORED_AFTER_DRAW = msg(
    "The task was re-scored after the draw. "
    "If the judge was tuned on these labels, the figures flatter it: check it on a new run."
)


def percent(share: float | None) -> str:
    """Format a share as a percentage. Rounding never makes all or none of something that is neither."""
    if share is None:
        return NOTHING
    return ">99.9%" if 0.9995 <= share < 1 else "<0.1%" if 0 < share < 0.0005 else f"{share:.1%}"


def points(difference: float | None) -> str:
    """Format a difference as percentage points, with their sign."""
    if difference is None:
        return NOTHING
    if not difference:
        return "0.0"
    # Rounding never makes 0 of something else, which would contradict "better" at the end of an interval.
    digits = 1 if abs(difference) >= 0.0005 else -math.floor(math.log10(abs(difference) * 100))
    return f"{difference * 100:+.{digits}f}".replace("-", "−")


def gap(difference: float) -> str:
    """Format a difference with its sign, and with enough digits that it never rounds to 0."""
    if not difference:
        return "0"
    digits = 1 if abs(difference) >= 10 else max(3, 1 - math.floor(math.log10(abs(difference))))
    return f"{difference:+,.{digits}f}".replace("-", "−")


def gap_range(interval: Interval | None) -> str:
    return _("{low} to {high}", low=gap(interval.low), high=gap(interval.high)) if interval else NOTHING


def p_value(value: float | None) -> str:
    return NOTHING if value is None else "<0.0001" if value < 0.0001 else f"{value:.4f}"


def rate_range(interval: Interval | None) -> str:
    return f"{percent(interval.low)}–{percent(interval.high)}" if interval else NOTHING


def points_range(interval: Interval | None) -> str:
    return _("{low} to {high}", low=points(interval.low), high=points(interval.high)) if interval else NOTHING


def headline(report: Report) -> list[str]:
    """Say how good each variant is, and whether it is better than the baseline."""
    names, figures = report.names, headline_figures(report)
    if all(figure.value is None for figure in figures):
        sentences = [_no_rate(report)]
    else:
        sentences = [_figure_sentence(names[figure.variant], figure, report.nouns) for figure in figures]
        for each in report.comparisons:
            if each.difference.pairs:
                difference = difference_sentence(names[each.variant], names[0], each.difference)
                sentences.append(joined([difference, _compared(figures[0], figures[each.variant], report.nouns)]))
    sentences = _mean_sentences(report) + sentences
    conclusions = {each.variant: each.difference.conclusion for each in report.machine.comparisons}
    sentences += measure_sentences(report, report.measures, names, conclusions)
    sentences += [preference_sentence(names, each) for each in report.preferences if each.difference.pairs]
    broken = [must_pass_sentence(report, each) for each in report.must_pass if each.failed]
    return broken + sentences + stop_sentences(report)


def must_pass_sentence(report: Report, found: MustPass) -> str:
    return n_(
        "“{name}” has {n} result that had to pass, and failed or couldn't be scored.",
        "“{name}” has {n} results that had to pass, and failed or couldn't be scored.",
        len(found.failed),
        name=report.names[found.variant],
    )


def _mean_sentences(report: Report) -> list[str]:
    """Give the means of a lone variant that nothing but measures decides, since its pass rate says little."""
    plan = report.plan
    if len(report.names) > 1 or not all(each.spec.is_measure for each in plan.deciding.values()):
        return []
    return [
        _(
            "The mean of “{name}” is {mean:.3f}; its true mean is likely between {low:.3f} and {high:.3f}.",
            name=plan.evaluators[each.evaluator].name,
            mean=each.mean,
            **interval._asdict(),
        )
        for each in report.scores
        if plan.evaluators[each.evaluator].spec.is_measure
        and (interval := report.score_intervals.get((each.evaluator, each.variant)))
        and each.mean is not None
    ]


def measure_name(plan: tasks.Plan, measure: Measure) -> str:
    if measure.evaluator is None:
        amounts = {
            "latency_ms": _("Mean latency (ms)"),
            "cost": _("Cost of a conversation") if plan.user else _("Cost of an answer"),
        }
        return amounts[measure.kind]
    name = plan.evaluators[measure.evaluator].name
    return _("{name} (macro-F1)", name=name) if measure.kind == "macro_f1" else name


def measure_sentences(
    report: Report, found: Sequence[MeasureDifference], baselines: Sequence[str], said: Mapping[int, str]
) -> list[str]:
    """Tell of each clear change in a score that goes another way than `said`, its variant's pass rate."""
    sentences = {
        "better": msg("On “{measure}”, “{name}” is better than “{baseline}”: {gap} (likely {range})."),
        "worse": msg("On “{measure}”, “{name}” is worse than “{baseline}”: {gap} (likely {range})."),
    }
    return [
        _(
            sentences[each.conclusion].template,
            measure=measure_name(report.plan, each.measure),
            name=report.names[each.variant],
            baseline=baselines[each.baseline],
            gap=gap(each.value or 0),
            range=gap_range(each.interval),
        )
        for each in found
        if each.measure.of_quality and each.conclusion not in ("unclear", said[each.variant])
    ]


def rate_sentence(name: str, rate: Rate, nouns: Nouns = Nouns.CASES) -> str:
    if rate.value is None or rate.interval is None:
        return _("“{name}” has no pass rate, since none of its results was scored or labelled.", name=name)
    sentence = msg(
        "“{name}” passed {rate} ({passed:,} of {decided:,}); its true rate is likely between {low} and {high}."
    )
    if nouns is not Nouns.CASES:
        sentence = msg(
            "“{name}” passed {rate} of conversations ({passed:,} of {decided:,}); "
            "its true rate is likely between {low} and {high}."
        )
    return _(
        sentence.template,
        name=name,
        rate=percent(rate.value),
        passed=rate.passed,
        decided=rate.decided,
        low=percent(rate.interval.low),
        high=percent(rate.interval.high),
    )


def _figure_sentence(name: str, figure: Figure, nouns: Nouns) -> str:
    if figure.source != "sample" or figure.interval is None:
        sentence = rate_sentence(name, figure.counts, nouns)
        plain = figure.source == "machine" or figure.value is None
        return sentence if plain else _("{name}: {value}", name=SOURCE_NAMES[figure.source], value=sentence)
    return _(
        "“{name}” would pass an estimated {rate} if people labelled every result; "
        "its true rate is likely between {low} and {high}.",
        name=name,
        rate=percent(figure.value),
        low=percent(figure.interval.low),
        high=percent(figure.interval.high),
    )


def _compared(baseline: Figure, variant: Figure, nouns: Nouns) -> str:
    """Say which figures a difference is between. The paired test needs each result's verdict, which estimates lack."""
    if "sample" in (baseline.source, variant.source):
        return _("That is between their rates “{basis}”, not between estimates.", basis=SOURCE_NAMES["corrections"])
    return _("That is between the two rates above, on the {cases} scored for both.", cases=nouns.cases)


def difference_sentence(name: str, baseline: str, difference: Difference) -> str:
    if not difference.pairs:
        return _("“{name}” and “{baseline}” have no scored case in common.", name=name, baseline=baseline)
    sentence = {
        "better": msg("“{name}” is better than “{baseline}”: {points} points (likely {range})."),
        "worse": msg("“{name}” is worse than “{baseline}”: {points} points (likely {range})."),
        "unclear": msg("“{name}” is not clearly different from “{baseline}”: {points} points (likely {range})."),
    }[difference.conclusion]
    figures = {"points": points(difference.value), "range": points_range(difference.interval)}
    return _(sentence.template, name=name, baseline=baseline, **figures)


def preference_sentence(names: list[str], found: Preferences) -> str:
    sentence = {
        "better": msg("The pairwise judge prefers “{name}” to “{baseline}”: {wins:,} to {losses:,}."),
        "worse": msg("The pairwise judge prefers “{baseline}” to “{name}”: {losses:,} to {wins:,}."),
        "unclear": msg(
            "The pairwise judge has no clear preference between “{name}” and “{baseline}”: {wins:,} to {losses:,}."
        ),
    }[found.difference.conclusion]
    sides = {"name": names[found.variant], "baseline": names[found.baseline]}
    return _(sentence.template, wins=found.wins, losses=found.losses, **sides)


def size_advice(difference: Difference, nouns: Nouns = Nouns.CASES) -> str:
    """Say whether the set is big enough. Blank unless there is no clear difference."""
    if difference.conclusion != "unclear" or not difference.pairs or difference.is_sequential:
        return ""
    if difference.detectable is None:
        shown = _("These {cases} are too few to show any difference.", cases=nouns.cases)
    else:
        size = f"{difference.detectable * 100:.1f}"
        shown = _(
            "These {cases} could have shown a difference of about {points} points or more.",
            cases=nouns.cases,
            points=size,
        )
    if difference.cases_needed is None:
        return shown
    needed = nouns.n_cases(difference.cases_needed)
    return _("{shown} One of the size seen here would need about {counted}.", shown=shown, counted=needed)


def partial_note(report: Report) -> str:
    """Say how much of a partial report is done. Blank for a completed task."""
    if not report.partial:
        return ""
    nouns = Nouns.of_cases(bool(report.plan.user))
    return _(
        "Partial report ({status}): {done:,} of {total} so far.",
        status=tasks.STATUS_NAMES[report.task.status],
        done=report.labelling.results,
        total=nouns.n_results(report.expected),
    )


def notes(report: Report) -> list[str]:
    """List what a reader must know before trusting the headline."""
    figures = headline_figures(report)
    found = [*_basis_notes(report, figures), unit_note(report), trials_note(report)]
    found += count_notes(report, [each.counts for each in figures])
    found = [*filter(None, found)]
    found += [*(str(each.message) for each in tasks.task_warnings(report.task.id, report.plan)), *stop_notes(report)]
    if report.measures_wait and report.plan.scoring:
        found.append(_("The scores' intervals, label tables and comparisons appear when the task stops."))
    if moment := report.plan.rescored_at:
        found.append(_("Re-scored with other evaluators on {time}.", time=f"{moment:%Y-%m-%d %H:%M} UTC"))
    if report.audit and report.audit.rescored and any(each.source != "labels" for each in figures):
        found.append(str(RESCORED_AFTER_DRAW))
    return found + idle_evaluators(report) + erring_evaluators(report)


def _basis_notes(report: Report, figures: list[Figure]) -> list[str]:
    if len({figure.source for figure in figures}) > 1:
        return [
            _("Basis of “{name}”: {basis}.", name=report.names[each.variant], basis=SOURCE_NAMES[each.source])
            for each in figures
        ]
    labels, sampled = report.labelling, sum(figure.sampled for figure in figures)
    said: dict[Source, str] = {
        "labels": _("Basis: people's verdicts alone."),
        "sample": _("Basis: estimated from a random sample of {n:,} results that people labelled.", n=sampled),
        "corrections": _(
            "Basis: corrected by people ({n:,} labelled, {m:,} changed).", n=labels.labelled, m=labels.changed
        ),
        "machine": _("Basis: the machine's verdicts."),
    }
    return [said[figures[0].source]]


def _no_rate(report: Report) -> str:
    if not report.labelling.results:
        return _("There are no results yet.")
    if all(rate.agent_errors == rate.results for rate in report.rates):
        return _("There is no pass rate, since every result is an agent error.")
    if not report.plan.deciding:
        return _("No evaluator gives verdicts in this task. Annotate its results to get a pass rate.")
    return _("There is no pass rate, since no result was scored.")


def changes(difference: Difference, nouns: Nouns = Nouns.CASES) -> str:
    if not difference.pairs:
        return ""
    counts = {"fixed": difference.only_variant, "broken": difference.only_baseline, "pairs": difference.pairs}
    if nouns is Nouns.CASES:
        return _("Fixed: {fixed:,}; broken: {broken:,}; pairs: {pairs:,}.", **counts)
    return _("Fixed: {fixed:,}; broken: {broken:,}; pairs of conversations: {pairs:,}.", **counts)


def caveats(only_here: int, only_there: int, differing_evaluators: list[str], nouns: Nouns = Nouns.CASES) -> list[str]:
    """List the caveats of a comparison between two tasks."""
    found = []
    if only_here or only_there:
        left_out = msg("The {cases} that aren't shared are left out: {here:,} of this task and {there:,} of the other.")
        found.append(_(left_out.template, cases=nouns.cases, here=only_here, there=only_there))
    if differing_evaluators:
        differ = msg("The evaluators differ ({names}), so a change may come from the scoring and not from the agent.")
        found.append(_(differ.template, names=", ".join(differing_evaluators)))
    return found


def unlike(mixed_units: bool, differing_user: bool) -> list[str]:
    """Say how two tasks differ in what they count and in who played the user."""
    mixed = _("One task counts conversations and the other turns, so both are compared by conversation.")
    user = _("The simulated users differ, so a change may come from the user and not from the agent.")
    return [sentence for sentence, holds in ((mixed, mixed_units), (user, differing_user)) if holds]


def nothing_shared(name: str, baseline: str, nouns: Nouns) -> str:
    if nouns is Nouns.CASES:
        return _("“{name}” and “{baseline}” share no case.", name=name, baseline=baseline)
    return _("“{name}” and “{baseline}” share no {cases}.", name=name, baseline=baseline, cases=nouns.cases)


def joined(sentences: list[str]) -> str:
    """Join sentences with spaces, except after a Chinese full stop, which takes none."""
    return "".join(each if each.endswith("。") else f"{each} " for each in sentences if each).rstrip()


def other_side(found: TaskComparison) -> str:
    return side_name(found.other, found.other_variant)


def side_name(task: tasks.Task, variant: int) -> str:
    return f"{task.name} · {task.plan.variants[variant].name}" if len(task.plan.variants) > 1 else task.name


def run_name(task: tasks.Task, variant: int) -> str:
    """Name one variant's run, with its release if it has one."""
    return f"{side_name(task, variant)} ({task.draft.label})" if task.draft.label else side_name(task, variant)


def task_sentences(report: Report, found: list[TaskComparison]) -> list[str]:
    if not found[0].shared:
        return [nothing_shared(report.task.name, found[0].other.name, found[0].nouns)]
    other, said = found[0].other, {each.variant: each.difference.conclusion for each in found}
    names = [side_name(other, variant) for variant in range(len(other.plan.variants))]
    sentences = [difference_sentence(report.names[each.variant], other_side(each), each.difference) for each in found]
    return sentences + measure_sentences(report, compare_measures(report.task, found), names, said)


def task_summary(found: list[TaskComparison]) -> list[str]:
    bases = " / ".join(dict.fromkeys(str(BASIS_NAMES[each.basis]) for each in found))
    return [_("Against the earlier run. Basis: {basis}.", basis=bases), *task_notes(found[0])]


def task_notes(found: TaskComparison) -> list[str]:
    shared = _("The two tasks share {counted}.", counted=found.nouns.n_cases(found.shared))
    unfinished = [_("“{name}” has not finished.", name=found.other.name)] if found.other.status != "completed" else []
    left_out = caveats(found.only_here, found.only_there, found.differing_evaluators, found.nouns)
    return [shared, *unfinished, *unlike(found.mixed_units, found.differing_user), *left_out]


def facts(task: tasks.Task) -> str:
    """Say in one line what the task ran on."""
    sets = ", ".join(f"{planned.name} v{planned.number}" for planned in task.plan.sets)
    repeats = n_("{n} repeat", "{n} repeats", task.plan.repeats) if task.plan.repeats > 1 else ""
    size = Nouns.of(task.plan).n_cases(task.conversations if task.plan.by_conversation else task.cases)
    return " · ".join(filter(None, [task.draft.label, sets, size, repeats]))


def pair_sentence(first: str, second: str, judged: Preference) -> str:
    """Say what the pairwise judge made of two variants' answers to one case."""
    outcomes = {
        "first": _("{name} is better", name=first),
        "second": _("{name} is better", name=second),
        "tie": _("Flipped") if judged.flipped else _("Tie"),
        None: _("Evaluator error"),
    }
    return _("Pairwise judge (A is {a}, B is {b}): {outcome}", a=first, b=second, outcome=outcomes[judged.winner])
