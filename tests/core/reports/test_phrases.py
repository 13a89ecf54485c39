import pytest

from core.caller import Caller, acting_as
from core.evaluators import Preference
from core.reports import phrases


@pytest.mark.parametrize(
    ("judged", "outcome"),
    [
        (Preference(winner="first"), "old is better"),
        (Preference(winner="second"), "new is better"),
        (Preference(winner="tie"), "Tie"),
        (Preference(winner="tie", flipped=True), "Flipped"),
        (Preference(winner=None), "Evaluator error"),
    ],
)
def test_a_pairs_outcome_names_the_winner_or_says_why_there_is_none(judged, outcome):
    assert phrases.pair_sentence("old", "new", judged) == f"Pairwise judge (A is old, B is new): {outcome}"


def test_a_pairs_outcome_is_in_the_callers_language():
    with acting_as(Caller(language="zh")):
        said = phrases.pair_sentence("old", "new", Preference(winner="second"))
    assert said == "两两对比裁判（A 是 old，B 是 new）：new 更好"
