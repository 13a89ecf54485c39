import pytest

from core import caller, generation, sets
from core.errors import AssayError
from tests.core.generation.writer import Writer, generate, queries, written
from tests.core.knowledge.documents import handbook


@pytest.fixture
def set_id(engine, chat_server):
    return generate(chat_server(Writer()), [handbook("zh")], scenario="员工咨询人事制度").set_id


def test_accept_edit_and_reject(set_id):
    first, second, *_, opening, follow_up = written(set_id)
    assert (opening.case.turn, follow_up.follows) == (1, opening.case.query)
    generation.accept(set_id, first.case)
    generation.accept(set_id, second.case, reference="十天")
    with pytest.raises(AssayError, match="Someone else changed"):
        generation.accept(set_id, second.case)
    assert generation.reject(set_id, opening.case.case_id) == 2
    assert [(case.review, case.case.reference) for case in written(set_id)[:2]] == [
        ("accepted", first.case.reference),
        ("edited", "十天"),
    ]
    assert generation.review_counts(set_id) == {"unreviewed": 6, "flagged": 0, "all": 8}
    assert [generation.unreviewed(version.id) for version in (sets.by_reference("Bikes"), sets.commit(set_id))] == [
        10,
        6,
    ]


def test_keeping_the_accepted_drops_the_unreviewed_with_their_later_turns(set_id):
    first, *_, follow_up = written(set_id)
    with pytest.raises(AssayError, match="No case would be left"):
        generation.keep_accepted(set_id)
    sets.add_cases(set_id, [sets.NewCase("Written by hand?")])
    for each in (first, follow_up):
        generation.accept(set_id, each.case)
    assert follow_up.case.case_id in [case.case_id for case in generation.not_accepted(set_id)]
    assert generation.keep_accepted(set_id) == 9
    assert queries(set_id) == [first.case.query, "Written by hand?"]


@pytest.mark.parametrize("extension", sets.FORMATS)
def test_notes_survive_a_file_and_another_language(set_id, tmp_path, extension):
    def notes(of):
        return [{**vars(case), "case": case.case.query} for case in written(of)]

    generation.accept(set_id, written(set_id)[0].case)
    with caller.speaking("zh"):
        sets.export_to(set_id, None, tmp_path / f"out.{extension}")
    copy = sets.import_files([tmp_path / f"out.{extension}"], "Copy").version
    assert notes(copy.set_id) == notes(set_id)
    assert generation.unreviewed(copy.id) == 9
    assert [column.generated for column in copy.columns] == [True] * 7


def test_english_cases_join_the_columns_of_a_chinese_set(set_id, chat_server):
    before = sets.get(set_id).columns
    assert all(column.generated for column in before)
    assert any(case.case.reference.startswith("【评分标准】") for case in written(set_id))
    generate(chat_server(Writer()), set_id=set_id, count=4)
    assert sets.get(set_id).columns == before
    assert generation.review_counts(set_id)["unreviewed"] == 14


def test_a_set_without_notes_has_nothing_to_review():
    set_id = sets.create("Plain")
    sets.add_cases(set_id, [sets.NewCase("Why?", cells={"review": "unreviewed"})])
    assert (generation.unreviewed(sets.commit(set_id).id), written(set_id)) == (0, [])
    assert generation.coverage(set_id) == generation.Coverage({}, {}, {})
