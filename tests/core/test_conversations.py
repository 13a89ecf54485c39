from core import loop
from core.answers import Answer, Question
from core.conversations import Case, Script, converse, replay
from core.errors import AssayError
from core.translations import verbatim

CASES = [Case(query, None, {}) for query in ("a", "b", "c")]


class Echo:
    def __init__(self, refusal=None):
        self.refusal, self.asked = refusal, []

    async def ask(self, question):
        self.asked.append(question)
        if self.refusal and question.query == "b":
            raise AssayError(self.refusal, verbatim("No."))
        return Answer(output=question.query.upper(), server_session=f"after {question.query}")


def held(target):
    async def turns():
        return [turn async for turn in converse(Script(CASES), target, Question("", session="ours"))]

    return loop.run(turns())


def test_each_turn_has_the_earlier_ones_and_a_replay_shows_the_same():
    turns = held(target := Echo())
    assert [(each.session, each.server_session) for each in target.asked] == [
        ("ours", None),
        ("ours", "after a"),
        ("ours", "after b"),
    ]
    assert turns[2].subject.history == [("a", "A"), ("b", "B")]
    replayed = replay((turn.case, turn.outcome) for turn in turns)
    assert [turn.subject for turn in replayed] == [turn.subject for turn in turns]


def test_after_an_error_nothing_is_asked_but_a_blank_cell_fails_alone():
    turns = held(target := Echo("server"))
    assert [turn.outcome.code for turn in turns[1:]] == ["server", "earlier_turn"]
    assert len(target.asked) == 2
    assert held(Echo("blank"))[2].subject.history == [("a", "A"), ("b", "")]


def test_a_fault_that_is_not_the_agents_does_not_become_its_error_on_later_turns():
    turns = held(target := Echo("hook"))
    assert ([turn.outcome.code for turn in turns[1:]], len(target.asked)) == (["hook", "hook"], 2)
