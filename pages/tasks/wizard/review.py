"""Step 6: what it will take, and a try on three cases before spending."""

import streamlit as st

from core import tasks
from core.answers import Answer
from core.conversations import ENDING_NAMES
from core.reports import phrases
from core.text import shortened
from core.translations import _, n_
from core.verdicts import VERDICT_NAMES, Score, ScoreState, Verdict
from pages.tasks.figures import usage_text
from pages.tasks.wizard import gates
from pages.tasks.wizard.names import description
from pages.tasks.wizard.state import Wizard
from pages.widgets import attachments, refusals, timeline
from pages.widgets.text import escaped, plain

COLOURS = {Verdict.PASS: "green", Verdict.FAIL: "red", Verdict.UNSCORED: "gray"}


def show(wizard: Wizard) -> None:
    draft = wizard.without_gates
    estimate = tasks.estimate(draft, wizard.task_id)
    plan = estimate.plan
    lines = {
        _("Name"): draft.name,
        _("Sets"): ", ".join(f"{each.name} v{each.number}" for each in plan.sets),
        _("Variants"): ", ".join(variant.name for variant in plan.variants),
        _("Evaluators"): ", ".join(
            [*(each.name for each in plan.scorers.values()), *([_("Pairwise judge")] if plan.pairwise else [])]
        )
        or "–",
        _("Concurrency"): plan.concurrency,
        _("Repeats"): plan.repeats,
    }
    if plan.trials:
        lines[_("Trials")] = f"{plan.trials} · {n_('{n} case', '{n} cases', estimate.clusters)}"
    callers = [
        (_("Agent calls"), estimate.agent_calls, estimate.agents),
        (_("Judge calls"), estimate.judge_calls, estimate.judges),
    ]
    if plan.user:
        lines[_("Simulated user")] = plan.user.model.name
        callers.insert(1, (_("Simulated user's calls"), estimate.user_calls, estimate.user))
    summary, cases, *columns = st.columns([2, 1, *[1] * len(callers)], border=True)
    summary.markdown("  \n".join(f":gray[{name}] {escaped(value)}" for name, value in lines.items()))
    summary.caption("  \n".join(f"**{escaped(each.name)}** · {escaped(description(each))}" for each in plan.variants))
    cases.metric(_("Scenarios") if plan.user else _("Cases"), f"{estimate.cases:,}")
    if not plan.user:
        cases.caption(n_("{n} conversation", "{n} conversations", estimate.conversations))
    for column, (title, calls, usage) in zip(columns, callers, strict=True):
        column.metric(title, f"{'≤ ' if (plan.user or plan.early_stop) and calls else ''}{calls:,}")
        if calls:
            column.caption(escaped(_("About {usage}", usage=usage_text(usage))))
    if estimate.agent_calls or estimate.judge_calls:
        guess = _("Tokens are a guess from the cases' length. Cost needs prices on the model or agent.")
        if plan.user:
            guess += " " + _(
                "The figures hold if every conversation reaches the turn limit, {n}.", n=plan.user.max_turns
            )
        st.caption(guess)
    # Read once for each visit to this step, since a log may be large.
    if (read := wizard.key("unreadable")) not in st.session_state:
        st.session_state[read] = tasks.cell_warnings(plan)
    for unreadable in st.session_state[read]:
        st.warning(escaped(unreadable), icon=":material/warning:")
    warning = st.empty()
    if estimate.agent_calls:
        st.info(
            _("Don't change the agent or its knowledge while the task runs, or the results will mix two agents."),
            icon=":material/info:",
        )
    if plan.evaluators or wizard.entered.gates or wizard.entered.must_pass:
        gates.show(wizard)
        if plan.early_stop and (wizard.entered.gates or wizard.entered.must_pass):
            st.caption(_("The task doesn't stop when the answer is clear, since a gate needs every case."))
    with st.container(horizontal=True, vertical_alignment="bottom"):
        budget = wizard.field(
            st.number_input,
            "budget",
            _("Token budget"),
            draft.token_budget,
            min_value=1,
            blank=True,
            step=1000,
            placeholder=_("Optional"),
            width=260,
            help=_("The task pauses when the agent and the models together have reported this many tokens."),
        )
        trying = st.button(_("Try three cases"), icon=":material/science:")
    wizard.enter(token_budget=budget)
    if trying:
        with refusals.shown(), st.spinner(_("Trying…")):
            st.session_state[wizard.key("tried")] = tasks.try_cases(draft, wizard.task_id)
    trial = st.session_state.get(wizard.key("tried"), [])
    calling = {tried.variant for tried in trial if isinstance(tried.outcome, Answer) and tried.outcome.tool_calls}
    if unisolated := tasks.state_warning(plan, [i for i, each in enumerate(plan.variants) if each.name in calling]):
        warning.warning(escaped(unisolated), icon=":material/warning:")
    if used := [tried.usage for tried in trial if tried.usage]:
        st.caption(escaped(_("This try used: {usage}", usage=usage_text(sum(used, tasks.Usage())))))
    for tried in trial:
        _show_tried(tried, named=len(plan.variants) > 1)


def _show_tried(tried: tasks.Tried, named: bool) -> None:
    with st.container(border=True):
        query, output, scores = st.columns(3 if tried.transcript is None else [1, 2, 1])
        with query:
            st.caption(_("Query") if tried.transcript is None else _("Brief"))
            plain(shortened(tried.case.query, 600))
            attachments.show(() if tried.transcript else tried.case.attachments)
        with output:
            st.caption(escaped(tried.variant) if named else _("Output"))
            if tried.transcript:
                timeline.draw(tried.transcript)
            if not isinstance(tried.outcome, Answer):
                refusals.show(tried.outcome)
            elif tried.transcript is None:
                plain(shortened(tried.outcome.output, 1200))
                if names := ", ".join(call.name for call in tried.outcome.tool_calls or ()):
                    st.caption(escaped(_("{label}: {value}", label=_("Tool calls"), value=shortened(names, 300))))
        with scores:
            if tried.verdict is Verdict.UNSCORED and tried.awaits_end:
                st.caption(_("Scored at the conversation's last turn."))
            else:
                st.markdown(f":{COLOURS[tried.verdict]}-badge[{VERDICT_NAMES[tried.verdict]}]")
            if tried.ended:
                st.caption(str(ENDING_NAMES[tried.ended]))
            for name, score in tried.scores.items():
                plain(shortened(f"{name}: {_score_text(score)}", 500))
            for other, preference in tried.preferences.items():
                said = phrases.pair_sentence(other, tried.variant, preference)
                plain(shortened(f"{said}\n{preference.error or preference.reason or ''}", 500))


def _score_text(score: Score) -> str:
    if score.state is ScoreState.SCORED:
        return f"{score.raw_score:g} {score.reason or ''}"
    return str(score.error or score.reason or "–")
