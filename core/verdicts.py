"""What a score and a verdict mean. Pages, downloads, the command line and the API all decide here."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence
from enum import StrEnum
from typing import Any

from pydantic import BaseModel

from core.translations import Message, msg


class Verdict(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    UNSCORED = "unscored"


VERDICT_NAMES = {Verdict.PASS: msg("Pass"), Verdict.FAIL: msg("Fail"), Verdict.UNSCORED: msg("Unscored")}


class ScoreState(StrEnum):
    SCORED = "scored"
    NOT_APPLICABLE = "not_applicable"
    ERROR = "error"


class Score(BaseModel, frozen=True):
    """One evaluator's outcome for one result. `score`, `raw_score` and `passed` are set only when it is scored."""

    state: ScoreState
    #: From 0 to 1, and higher is always better.
    score: float | None = None
    raw_score: float | None = None
    passed: bool | None = None
    #: A judge's own words, or ours in the reader's language.
    reason: Message | str | None = None
    error: Message | None = None
    #: The raw reply, checklist items, printed text and the like.
    detail: dict[str, Any] = {}
    tokens_in: int | None = None
    tokens_out: int | None = None


class Scale(BaseModel, frozen=True, extra="forbid", allow_inf_nan=False):
    """An evaluator's range, and where on it a pass begins."""

    low: float = 0
    high: float = 1
    #: On the evaluator's own scale. None is the middle.
    threshold: float | None = None
    lower_is_better: bool = False
    report_only: bool = False

    @property
    def pass_mark(self) -> float:
        return _exact((self.low + self.high) / 2) if self.threshold is None else self.threshold

    def marked(self, pass_mark: float | None) -> "Scale":
        """Return the scale with the mark that a score was held to, such as a checklist's. Corrections meet it too."""
        return self if pass_mark is None else self.model_copy(update={"threshold": pass_mark})

    def passes(self, raw_score: float) -> bool:
        raw_score = _exact(raw_score)
        return raw_score <= self.pass_mark if self.lower_is_better else raw_score >= self.pass_mark

    def normalised(self, raw_score: float) -> float:
        distance = self.high - raw_score if self.lower_is_better else raw_score - self.low
        return _exact(distance / (self.high - self.low))

    def score(self, raw_score: float, **more: Any) -> Score:
        """Make a Score from a raw score. NaN or a number outside the range is an evaluator error, never a 0."""
        raw_score = _exact(raw_score)
        if math.isnan(raw_score) or not self.low <= raw_score <= self.high:
            error = msg(
                "The score {score} is outside the range {low} to {high}.",
                score=f"{raw_score:g}",
                low=f"{self.low:g}",
                high=f"{self.high:g}",
            )
            return Score(state=ScoreState.ERROR, error=error, **more)
        score, passed = self.normalised(raw_score), self.passes(raw_score)
        return Score(state=ScoreState.SCORED, score=score, raw_score=raw_score, passed=passed, **more)


def _exact(number: float) -> float:
    """Round away the noise of binary fractions, by which 1 - 0.8 would miss a threshold of 0.2."""
    short = round(number, 6) or 0.0
    return short if math.isclose(number, short, rel_tol=1e-13, abs_tol=1e-15) else number


def machine_verdict(agent_erred: bool, scores: Iterable[tuple[ScoreState, bool | None]]) -> Verdict:
    """Return the machine's verdict. `scores` holds (state, passed) for each evaluator that isn't report-only."""
    scores = list(scores)
    if agent_erred or any(passed is False for _, passed in scores):
        return Verdict.FAIL
    states = {state for state, _ in scores}
    if ScoreState.ERROR in states or ScoreState.SCORED not in states:
        return Verdict.UNSCORED
    return Verdict.PASS


def majority(votes: Iterable[Verdict]) -> Verdict | None:
    """Return the majority's verdict, or None when nobody voted or the vote is tied."""
    count = Counter(votes)
    if count[Verdict.PASS] == count[Verdict.FAIL]:
        return None
    return Verdict.PASS if count[Verdict.PASS] > count[Verdict.FAIL] else Verdict.FAIL


def people_verdict(given: Sequence[Verdict], recomputed: Sequence[Verdict]) -> tuple[Verdict | None, bool]:
    """Return the verdict that replaces the machine's, if any, and whether people dispute it.

    `given` are people's own verdicts. `recomputed` follow from each person's corrected scores, and count only when
    nobody gave a verdict.
    """
    votes = [vote for vote in given or recomputed if vote is not Verdict.UNSCORED]
    if not votes:
        return (Verdict.UNSCORED if recomputed else None), False
    winner = majority(votes)
    return winner, winner is None


def pass_rate(passed: int, failed: int, agent_errors: int) -> float | None:
    """Return the pass rate, or None if all are `agent_errors`: those of `failed` that nobody scored or labelled."""
    if passed + failed == agent_errors:
        return None
    return passed / (passed + failed)
