import json
from datetime import timedelta

import pytest
from openpyxl import load_workbook
from sqlmodel import func, select

from core import attachments, backup, sets, tasks
from core.attachments import stored as stored_module
from core.errors import AssayError
from core.store import database
from core.store.tables.jobs import FileRow
from tests.support.pictures import BLUE, GREEN, PDF, RED, data_url, held, image
from tests.support.spreadsheets import imported, rows, written
from tests.support.tasks import run_task

pytestmark = pytest.mark.both_databases
WEBP = image("red", "WEBP")
CASES = {
    "pictures": [
        data_url(GREEN, name="第二张 [1].png"),
        data_url(RED, name="a%26b.png"),
        data_url(image("red", "JPEG")),
    ],
    "again": [data_url(RED, name="other.png")],
    "mixed": [data_url(PDF, name="bill.pdf"), data_url(BLUE), "https://a.example/x?y=1", data_url(WEBP)],
    "none": [],
}


def stored():
    with database.reading() as session:
        return session.exec(select(func.count()).select_from(FileRow)).one()


def made(name="FAQ", cases=CASES):
    set_id = sets.create(name)
    sets.add_cases(set_id, [sets.NewCase(query, attachments="\n".join(urls)) for query, urls in cases.items()])
    return set_id


def elsewhere(configure, tmp_path):
    database.close()
    configure(ASSAY_HOME=tmp_path / "elsewhere", ASSAY_DATABASE_URL="")


def test_content_is_stored_once_and_goes_with_its_last_case():
    first = made(cases={"a": [data_url(RED)], "b": [data_url(RED), data_url(GREEN)]})
    copy = sets.copy(first, "Copy")
    assert stored() == 2
    sets.delete(first)
    assert held(copy) == {"a": [RED], "b": [RED, GREEN]}
    sets.delete_cases(copy, [2])
    assert stored() == 1
    sets.edit_case(copy, 1, {"query": "reworded"})
    assert held(copy) == {"reworded": [RED]}
    sets.edit_case(copy, 1, {"attachments": None})
    assert stored() == 0


def test_a_version_keeps_what_the_draft_drops():
    set_id = made(cases={"a": [data_url(RED)]})
    sets.commit(set_id)
    sets.remove_column(set_id, "attachments")
    assert (held(set_id), held(set_id, 1)) == ({"a": []}, {"a": [RED]})
    sets.add_cases(set_id, [sets.NewCase("b", attachments=data_url(GREEN))])
    assert held(set_id) == {"a": [], "b": [GREEN]}
    sets.restore(set_id, 1)
    assert (held(set_id), sets.get(set_id).pending, stored()) == ({"a": [RED]}, False, 1)


def test_a_task_keeps_a_deleted_sets_attachments_until_it_goes(tmp_path, engine):
    task = run_task(tmp_path, [{"query": "q", "reference": "a", "output": "a", "attachments": data_url(RED)}])
    sets.delete(task.plan.sets[0].set_id)
    assert stored() == 1
    tasks.delete(task.id)
    assert stored() == 0


def test_an_upload_waits_for_its_case_and_then_no_longer(monkeypatch):
    waiting = attachments.upload("a.png", RED)
    sets.delete(made())
    set_id = made(cases={"a": [attachments.to_line(waiting)]})
    assert held(set_id) == {"a": [RED]}
    sets.delete(set_id)
    monkeypatch.setattr(stored_module, "HELD", timedelta(0))
    late = attachments.upload("b.png", GREEN)
    attachments.sweep()
    assert stored() == 0
    with pytest.raises(AssayError, match="is not stored"):
        made(cases={"b": [attachments.to_line(late)]})


@pytest.mark.parametrize("extension", sets.FORMATS)
def test_an_export_imports_as_the_same_cases(tmp_path, configure, extension):
    set_id = made()
    sets.commit(set_id)
    before, path = (rows(set_id), held(set_id)), tmp_path / f"out.{extension}"
    sets.export_to(set_id, 1, path)
    again = imported(path, mode="overwrite")
    assert (again.version.number, list(again.remarks)) == (1, [])
    elsewhere(configure, tmp_path)
    set_id = imported(path).version.set_id
    assert (rows(set_id), held(set_id)) == before


def test_an_exports_pictures_last_through_another_programs_save(tmp_path):
    set_id = made(cases={"a": [data_url(RED), data_url(GREEN)], "b": [], "c": [data_url(BLUE)]})
    sets.export_to(set_id, None, path := tmp_path / "out.xlsx")
    load_workbook(path).save(path)
    assert held(imported(path, name="Other").version.set_id) == held(set_id)


def test_a_text_column_of_that_name_stays_apart(tmp_path):
    set_id = imported(written(tmp_path / "a.csv", "query,attachments\nold,see the mail\n")).version.set_id
    imported(written(tmp_path / "b.jsonl", json.dumps({"query": "new", "attachments": data_url(RED)})), mode="append")
    sets.export_to(set_id, None, path := tmp_path / "out.csv")
    for each in (set_id, imported(path, name="Other").version.set_id):
        assert held(each) == {"old": [], "new": [RED]}
        assert rows(each)[0][4] == {"attachments": "see the mail"}


def test_a_backup_restores_them(tmp_path, configure):
    before = held(set_id := made())
    backup.write(path := tmp_path / "backup.zip")
    elsewhere(configure, tmp_path)
    backup.restore(path)
    assert held(set_id) == before
    assert attachments.thumbnail(sets.cases(set_id).cases[0].attachments[0]).startswith(b"\xff\xd8")
    sets.delete(set_id)
    assert stored() == 0


def test_a_search_does_not_match_hashes():
    set_id = made()
    assert sets.cases(set_id, search=sets.cases(set_id).cases[0].attachments[0].sha256[:4]).total == 0
