import io
import random

import pytest
from sqlmodel import func, select

from core import notices, runtime, sets
from core.errors import AssayError
from core.sets import NewCase
from core.store.database import reading, writing
from core.store.tables.jobs import FileRow
from core.store.tables.sets import CaseRow
from core.store.tables.tasks import TaskRow, TaskUseRow
from tests.support.spreadsheets import ids, imported, rows, written
from tests.support.waiting import until


def stored(table=CaseRow):
    with reading() as session:
        return session.exec(select(func.count()).select_from(table)).one()


@pytest.fixture
def path(tmp_path):
    return written(tmp_path / "FAQ.csv", "query,reference\na,1\nb,2\nc,3\n")


def test_versions_differ_and_restore(path):
    set_id = imported(path).version.set_id
    sets.edit_case(set_id, 1, {"reference": "one"})
    sets.delete_cases(set_id, [2])
    sets.add_cases(set_id, [NewCase("d", cells={"kind": "new"})])
    assert sets.difference(set_id, 1, None).counts == {"added": 1, "changed": 1, "removed": 1, "moved": 0}
    assert sets.commit(set_id, "Mended").number == sets.commit(set_id).number == 2
    pairs = [
        (c.before and c.before.reference, c.after and c.after.query) for c in sets.difference(set_id, 1, 2).changes
    ]
    assert pairs == [("1", "a"), ("2", None), (None, "d")]
    sets.restore(set_id, 1)
    assert (rows(set_id), ids(set_id)) == (rows(set_id, 1), {"a": 1, "b": 2, "c": 3})
    assert sets.difference(set_id, 1, sets.commit(set_id).number).changes == []
    assert (sets.by_reference("FAQ@2").note, sets.by_reference("FAQ").number) == ("Mended", 3)


def test_a_change_that_is_undone_is_no_change(path):
    set_id = imported(path).version.set_id
    sets.edit_case(set_id, 1, {"reference": "x"})
    assert sets.get(set_id).pending
    sets.edit_case(set_id, 1, {"reference": "1"})
    column = sets.add_column(set_id, "note")
    sets.edit_case(set_id, 2, {column.id: "x"})
    sets.remove_column(set_id, column.id)
    assert (sets.get(set_id).pending, stored()) == (False, 3)


def test_no_run_of_changes_alters_a_version(path):
    chance, set_id = random.Random(1), imported(path).version.set_id
    held = {1: rows(set_id)}
    for _ in range(120):
        case_id, text = chance.choice(sets.cases(set_id).cases).case_id, chance.choice("xy")
        match chance.randrange(7):
            case 0:
                sets.add_cases(set_id, [NewCase(text, cells={text: text})])
            case 1:
                sets.edit_case(set_id, case_id, {"reference": text})
            case 2 if sets.get(set_id).cases > 1:
                sets.delete_cases(set_id, [case_id])
            case 3:
                held[sets.commit(set_id).number] = rows(set_id)
            case 4:
                sets.restore(set_id, number := chance.choice(list(held)))
                assert rows(set_id) == held[number]
                assert number != max(held) or not sets.get(set_id).pending
            case 5:
                queries = chance.sample("abcdef", 4)
                imported(written(path, "\n".join(["query", *queries])), mode="overwrite")
                assert [row[2] for row in rows(set_id)] == queries
                held |= {v.number: rows(set_id, v.number) for v in sets.versions(set_id) if v.number not in held}
            case 6 if columns := sets.get(set_id).columns:
                sets.remove_column(set_id, columns[0].id)
    assert {number: rows(set_id, number) for number in held} == held


def test_an_overwrite_stores_only_what_changed(path):
    set_id = imported(path).version.set_id
    imported(written(path, "query,reference\nnew,0\na,1\nb,two\nc,3\n"), mode="overwrite")
    assert (list(ids(set_id).items()), stored()) == ([("new", 4), ("a", 1), ("b", 2), ("c", 3)], 5)


def test_rows_can_be_put_in_one_gap_for_ever(path):
    queries = ["first", "last"]
    for number in range(30):
        queries.insert(1, str(number))
        version = sets.from_file(written(path, "\n".join(["query", *queries])))
        assert list(ids(version.set_id)) == queries


def test_a_refused_overwrite_leaves_the_draft(path, tmp_path):
    set_id = imported(path).version.set_id
    before = sets.get(set_id)
    with pytest.raises(AssayError):
        imported(path, written(tmp_path / "b.xlsx", "nonsense"), mode="overwrite")
    with pytest.raises(AssayError, match="append to it or overwrite"):
        imported(path)
    assert sets.get(set_id) == before


def test_a_task_files_set_follows_the_file_and_loses_no_edit(path):
    first = sets.from_file(path)
    sets.edit_case(first.set_id, 3, {"reference": "by hand"})
    assert (sets.from_file(path), rows(first.set_id)[2][3]) == (first, "by hand")
    latest = sets.from_file(written(path, "query,reference\na,one\nc,3\n"))
    assert (latest.set_name, latest.number, ids(first.set_id)) == ("FAQ", 3, {"a": 1, "c": 3})
    assert rows(first.set_id, 2)[2][3] == "by hand"


def test_a_set_in_use_is_kept(path):
    version = imported(path).version
    with writing() as session:
        session.add(task := TaskRow(name="Nightly", status="paused", draft={}))
        session.flush()
        session.add(TaskUseRow(task_id=task.id, kind="sets", item_id=version.set_id, version=1))
    with pytest.raises(AssayError, match="Nightly"):
        sets.delete(version.set_id)
    with writing() as session:
        session.get(TaskRow, task.id).status = "completed"
    sets.delete(version.set_id)
    assert (sets.listed(), sets.version(version.id).cases, stored()) == ([], 3, 3)


def test_an_import_in_the_background():
    good, bad = (
        sets.start_import(
            [sets.Upload("a.csv", io.BytesIO(content))], sets.ImportTarget(name=name), sets.ImportOptions()
        )
        for name, content in (("Good", b"query\na\nb"), ("Bad", b"query,x\na,1\n,2"))
    )
    assert sets.get(good).status.state == "importing"
    with runtime.started("server"):
        until(lambda: not any(summary.status.busy for summary in sets.listed()))
    assert (sets.get(good).status.state, sets.by_reference("Good").cases) == ("ready", 2)
    assert (str(sets.get(bad).status.detail), sets.get(bad).cases) == ("a.csv: Row 3: query is required", 0)
    assert (notices.unread_count(), stored(FileRow)) == (2, 0)
    sets.dismiss_failure(bad)
    assert sets.get(bad).status.state == "ready"
