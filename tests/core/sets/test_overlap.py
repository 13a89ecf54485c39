from core import sets
from tests.support.spreadsheets import imported, read, read_and_warned, rows, written

FIRST = "session_id,query,reference,topic\n,Hours?,Nine,shop\n,Refund?,Yes,money\ns1,Hi,,\ns1,And?,,\n"


def queries(found):
    return [row[:3] for row in found]


def test_appending_what_the_set_has_warns_and_still_adds_it(tmp_path):
    imported(written(tmp_path / "first.csv", FIRST))
    more = written(tmp_path / "more.csv", "query,Topic\nNew,shop\nHours? ,shop\nrefund,money\nHours?,bank\nHi,\n")
    found, warned = read_and_warned(more, mode="append")
    assert len(found) == 9
    assert warned["already_in_set"].endswith("row 3.") and warned["query_in_set"].endswith("row 4–5.")
    assert read_and_warned(more, mode="overwrite")[1] == {}


def test_skipping_leaves_out_only_what_adds_nothing(tmp_path):
    imported(written(tmp_path / "first.csv", FIRST))
    later = "s1,More,,\n,Hours?,Ten,shop\nother,Hi,,\nother,And?,,\nlike,Hi,,\nlike,But?,,\n"
    found, warned = read_and_warned(written(tmp_path / "more.csv", FIRST + later), mode="append", skip_existing=True)
    assert queries(found[4:]) == [("s1", 3, "More"), (None, None, "Hours?"), ("like", 1, "Hi"), ("like", 2, "But?")]
    assert list(warned) == ["query_in_set"]


def test_a_conversation_that_differs_is_never_skipped_in_part(tmp_path):
    imported(written(tmp_path / "first.csv", FIRST))
    more = written(tmp_path / "more.csv", "session_id,query\ns1,Hi\ns1,Something else\n")
    found = read(more, mode="append", skip_existing=True, rename_sessions=True)
    assert queries(found[4:]) == [("s1-2", 1, "Hi"), ("s1-2", 2, "Something else")]


def test_an_export_is_a_sets_own_only_if_no_other_could_have_made_it(tmp_path):
    plain, export = written(tmp_path / "first.csv", FIRST), tmp_path / "export.csv"
    mine, other = (imported(plain, name=name).version.set_id for name in ("Mine", "Other"))
    sets.export_to(mine, None, export)

    def origin(set_id, *paths):
        sheets = []
        for path in paths:
            with path.open("rb") as content:
                sheets += sets.read_files([sets.Upload(path.name, content)])
        return sets.export_origin(sets.understand(sheets, sets.ImportOptions()), set_id)

    assert [origin(mine, export), origin(other, export), origin(mine, plain)] == ["this", "other", None]
    assert origin(mine, export, plain) == "related"
    child = imported(export, name="Child").version.set_id
    assert rows(child) == rows(mine) and origin(child, export) == "related"
