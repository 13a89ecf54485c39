"""A conversation to read, scripted or a scenario: one timeline, with the variants side by side."""

from dataclasses import dataclass, replace
from pathlib import Path

import streamlit as st

from core import annotation
from core.annotation import CaseView, Side
from core.annotation.results import ResultView
from core.answers import TranscriptTurn
from core.conversations import ENDING_NAMES, MISTAKE_NAMES, UserCheck
from core.conversations.driver import EARLIER_TURN
from core.tasks import Task
from core.text import shortened
from core.translations import _
from pages.reports.results import behind, case_text, claims, differences, unit, words
from pages.widgets import timeline
from pages.widgets.text import as_html, escaped

_SCRIPT = Path(__file__).with_suffix(".js").read_text(encoding="utf-8")


def is_one(task: Task, side: Side) -> bool:
    return task.plan.user is not None or len(side.conversation.turns) > 1


def so_far(side: Side, other: str | None) -> None:
    """Draw one side up to its result, with no name and no score. `other` is the output to mark its last against."""
    if side.result.transcript is not None:
        timeline.draw(side.result.transcript)
        return
    timeline.style()
    *earlier, last = side.conversation.transcript[: len(side.earlier) + 1]
    before = (
        timeline.query(number, turn.query, attached=turn.attachments) + timeline.answer(turn)
        for number, turn in enumerate(earlier, 1)
    )
    marked = differences.marked(last.output or "", other)
    timeline.show(
        *before,
        timeline.query(len(earlier) + 1, last.query, attached=last.attachments),
        timeline.answer(last, markup=marked),
    )


@dataclass(frozen=True)
class Timeline:
    task: Task
    view: CaseView
    #: One verdict is given to all the turns. Otherwise it is given to the result that was asked for.
    whole: bool
    blind: bool
    turn_to: case_text.TurnTo

    def show(self) -> None:
        own, scenario = self.view.own, self.task.plan.user is not None
        turns = own.conversation.turns
        references = not scenario and any(turn.reference for turn in turns)
        shown = (turn for side in self.view.sides.values() for turn in side.conversation.turns)
        claimed = not self.blind and claims.any_in(shown)
        ways = case_text.ways_to_show(references, not scenario and len(self.view.sides) > 1, claimed)
        timeline.style()
        if scenario:
            case_text.question(self.task, own.result)
        self._headings(_("Transcript") if scenario else f"{_('Session')} {own.result.session_id}")
        with st.container(gap="xsmall", key="timeline"):
            (self._scenario if scenario else self._script)(case_text.chosen_way(ways))
        case_text.columns(self.task, turns if self.whole else [own.result])
        case_text.way_switch(ways)
        marks = f'data-result="{own.result.id}" hidden'
        st.html(f'<div id="assay-timeline" {marks}></div><script>{_SCRIPT}</script>', unsafe_allow_javascript=True)

    def _headings(self, alone: str) -> None:
        one_verdict = self.whole or self.task.plan.user is not None
        for column, side in case_text.side_by_side(self.view):
            marked = one_verdict and side is self.view.own and len(self.view.sides) > 1
            key = "side-own-heading" if marked else None
            with column, st.container(border=len(self.view.sides) > 1, height="stretch", key=key):
                # Where rates count turns, the whole has no verdict to show.
                hidden = self.blind or not self.task.plan.by_conversation
                turn_to = self.turn_to if one_verdict and side is not self.view.own else None
                case_text.heading(self.task, side.conversation.whole, alone, hidden, turn_to)

    def _name(self, side: Side) -> str:
        return self.task.plan.variants[side.result.variant].name if len(self.view.sides) > 1 else ""

    def _scenario(self, way: str) -> None:
        for column, side in case_text.side_by_side(self.view):
            result, check = side.result, None if self.blind else side.result.user_check
            messages = (
                timeline.query(number, turn.query, check, turn.attachments)
                + timeline.answer(turn, self._name(side), _markup(result, turn, way))
                for number, turn in enumerate(side.conversation.transcript, 1)
            )
            with column, st.container(gap="xsmall"):
                timeline.show(*messages)
                with st.container(border=True, gap="xsmall"):
                    if result.ended:
                        ended = _("{label}: {value}", label=_("How it ended"), value=ENDING_NAMES[result.ended])
                        st.markdown(f"**{ended}**")
                    case_text.trouble(result)
                    if check:
                        _user_check(check)
                    case_text.scores(self.task, result, () if self.blind else result.scores)
                    behind.state(result)
                    behind.one_fold(result, self.blind)
        if not self.blind:
            case_text.preferences(self.task, self.view.preferences)

    def _script(self, way: str) -> None:
        own = self.view.own
        longest = max((side.conversation.turns for side in self.view.sides.values()), key=len)
        # A blind label of one turn must not be swayed by what came after it.
        shown = longest[: len(own.earlier) + 1] if self.blind and not self.whole else longest
        for index, case in enumerate(shown):
            asked = not self.whole and case.place == own.result.place
            with st.container(gap="xsmall", key="turn-own" if asked else None):
                timeline.show(timeline.query(index + 1, case.query, attached=case.attachments))
                for column, side in case_text.side_by_side(self.view):
                    if index < len(side.conversation.turns):
                        marked = asked and side is own
                        with column, st.container(gap="xxsmall", border=marked, key="side-own" if marked else None):
                            self._answer(side, index, way)
                if case.reference:
                    ours = own.conversation.turns[index : index + 1] if way == "reference" else []
                    text = differences.marked(case.reference, ours[0].output if ours else None)
                    timeline.show(timeline.aside(_("Reference"), text))
                if not self.blind:
                    case_text.preferences(self.task, self.view.turn_preferences.get(case.place, {}))
        if len(shown) == len(longest):
            for column, side in case_text.side_by_side(self.view):
                with column:
                    self._outcome(side)

    def _answer(self, side: Side, index: int, way: str) -> None:
        result, turn = side.conversation.turns[index], side.conversation.transcript[index]
        if result.error_kind == EARLIER_TURN:
            st.caption(escaped(result.error))
        else:
            theirs = case_text.rival(self.view, side).conversation.turns[index : index + 1]
            other = {"reference": result.reference, "variants": theirs[0].output if theirs else None}.get(way)
            timeline.show(timeline.answer(turn, self._name(side), _markup(result, turn, way, other)))
            case_text.trouble(result)
        if not self.blind:
            case_text.scores(self.task, result, (each for each in result.scores if not unit.of_whole(self.task, each)))
        if not self.blind and self.whole:
            self._said_of_turn(result, result.id == side.conversation.whole.id)
        elif not self.blind:
            with st.container(horizontal=True, vertical_alignment="center", gap="xsmall"):
                turn_to = None if result.id == self.view.own.result.id else self.turn_to
                case_text.verdicts(self.task, result, turn_to, of_turn=True)
        behind.one_fold(result, self.blind)

    def _said_of_turn(self, result: ResultView, last: bool) -> None:
        """Draw what people said of this turn alone. The rest of the last turn's labels stands beside the form."""
        for each in result.annotations:
            verdict = None if each.source == annotation.WHOLE else each.label.verdict
            if label := annotation.Label(verdict) if last else replace(each.label, verdict=verdict):
                said = shortened(words.annotation(self.task, replace(each, label=label)), 2000)
                st.caption(f":material/person: {escaped(said)}")

    def _outcome(self, side: Side) -> None:
        last = side.conversation.turns[-1]
        scores = [] if self.blind else [each for each in last.scores if unit.of_whole(self.task, each)]
        if scores or last.state is not None:
            with st.container(border=True, gap="xsmall"):
                st.markdown(f"**{escaped(' · '.join(filter(None, (_('Whole conversation'), self._name(side)))))}**")
                case_text.scores(self.task, last, scores)
                behind.state(last)


def _markup(result: ResultView, turn: TranscriptTurn, way: str, other: str | None = None) -> str:
    text = turn.output or ""
    if way == "claims" and text == result.output:
        return claims.marked(result)
    return f'<div class="formatted">{as_html(text)}</div>' if way == "formatted" else differences.marked(text, other)


def _user_check(check: UserCheck) -> None:
    if check.mistake:
        told = _(
            "The simulated user made a mistake in turn {turn}: {mistake}. This stays a failure until it is run again "
            "or a person passes it.",
            turn=check.turn,
            mistake=MISTAKE_NAMES[check.mistake],
        )
        lines = (told, check.quote and f"“{check.quote}”", check.reason and shortened(check.reason, 2000))
        st.warning(escaped("\n".join(filter(None, lines))), icon=":material/flag:")
    elif check.error:
        st.caption(escaped(_("The simulated user could not be checked: {problem}", problem=check.error)))
    else:
        st.caption(_("The check found no mistake of the simulated user's."))
