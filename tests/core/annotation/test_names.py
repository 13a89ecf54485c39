import json
import zipfile

import pytest
import sqlalchemy as sa

from core import annotation, backup, events, jobs, notices, people, tasks
from core.annotation import Label, results
from core.annotation.results import ResultFilter
from core.caller import Caller, Role, acting_as
from core.store import database, schema
from core.translations import msg
from tests.support.tasks import numbered, run_task

pytestmark = pytest.mark.both_databases
TWO = [{"name": "old", "column": "output"}, {"name": "new", "column": "new"}]


@pytest.fixture
def task(workspace, tmp_path):
    """The machine passes every result."""
    jobs.start("server")
    yield run_task(
        tmp_path, [case | dict.fromkeys(("output", "new"), case["query"]) for case in numbered(5)], variants=TWO
    )
    if jobs.serving():
        jobs.stop()


def say(name, task, result_id, **changes):
    with acting_as(Caller(name)):
        annotation.annotate(task.id, [result_id], {key.replace("score", "score:0"): v for key, v in changes.items()})


def ring(name):
    with database.writing() as session:
        notices.post(session, events.GenerationFailed(1, "Set", msg("Failed")), name)


def test_every_spelling_is_one_person_with_or_without_sign_in(task, configure):
    ids = results.ids(task.id)
    say("li na", task, ids[0], verdict="pass", note="first")
    say(" Ｌｉ　 NA ", task, ids[0], verdict="fail")
    [result] = results.get(task.id, ids[:1])
    assert [(each.person, each.label) for each in result.annotations] == [("li na", Label("fail", note="first"))]
    assert (result.verdict, result.disputed) == ("fail", False)

    annotation.assign(task.id, ids, ["LI NA, Bo, bo"])
    assert {(each.person, each.done) for each in annotation.shares(task.id)} == {("li na", 1), ("Bo", 0)}
    ring("Li NA")
    for name, winner in (("Li Na", "first"), ("LI NA", "second")):
        with acting_as(Caller(name)):
            annotation.choose(task.id, *ids[:2], winner)
    with acting_as(Caller("lI nA")):
        assert (annotation.my_choice(*ids[:2]), annotation.chosen(task.id)[0, 1].wins) == ("second", 1)
        assert results.ids(task.id, ResultFilter(annotation="mine")) == ids[:1]
        assert results.count(task.id, ResultFilter(annotation="assigned")) == 6
        assert annotation.step(task.id, results.EVERY, None, by_me=True).done == 1
        assert "Generating into “Set” failed. Failed" in [str(notice.message) for notice in notices.recent()]
    assert results.count(task.id, ResultFilter(assignee="BO")) == 4
    annotation.unassign(task.id, "BO")
    assert [each.person for each in annotation.shares(task.id)] == ["li na"]

    configure(ASSAY_PASSWORD="team words", ASSAY_ADMIN_PASSWORD="admin words")
    assert people.in_session(people.by_password("Li Na", "team words", "here")).name == "li na"
    with acting_as(Caller("LI NA", Role.EDITOR)):
        assert people.holding(people.create_token("ci", Role.VIEWER)).name == "li na"
        assert [token.owner for token in people.tokens()] == ["li na"]


def as_first_release(source, target, spellings):
    """The backup with revision 0010's tables and columns alone, and with these names changed."""
    with sa.create_engine("sqlite://").begin() as connection:
        schema.migrate(connection, "0010")
        (known := sa.MetaData()).reflect(connection)
    with zipfile.ZipFile(source) as new, zipfile.ZipFile(target, "w") as old:
        manifest = json.loads(new.read("manifest.json")) | {"schema_version": "0010"}
        manifest["tables"] = {name: entry for name, entry in manifest["tables"].items() if name in known.tables}
        for name, entry in manifest["tables"].items():
            kept = [column in known.tables[name].c for column in entry["columns"]]
            entry["columns"] = {
                column: kind for column, kind in entry["columns"].items() if column in known.tables[name].c
            }
            rows = (json.loads(line) for line in new.read(f"tables/{name}.jsonl").splitlines())
            rows = ([spellings.get(cell, cell) for cell, keep in zip(row, kept, strict=True) if keep] for row in rows)
            old.writestr(f"tables/{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
        old.writestr("manifest.json", json.dumps(manifest))


def test_the_spellings_in_a_workspace_of_the_first_release_are_joined(task, tmp_path, configure, backend, request):
    ids = results.ids(task.id)
    for index, said in enumerate(
        [
            [("lee", {"verdict": "pass"}), ("Twin", {"verdict": "fail"})],
            [("Twin", {"verdict": "fail"}), ("lee", {"verdict": "fail"}), ("Bo", {"verdict": "pass"})],
            [("lee", {"verdict": "fail", "note": "old"}), ("Twin", {"note": "new"}), ("Third", {"tags": "slow"})],
            [("lee", {"verdict": "fail"}), ("Twin", {"verdict": "pass"}), ("Twin", {"verdict": None})],
            [("lee", {"score": "1"}), ("Twin", {"score": "0"})],
            [("Third", {"verdict": "fail"})],
        ]
    ):
        for name, changes in said:
            say(name, task, ids[index], **changes)
    for name, pair, winner in [
        ("lee", 0, "first"),
        ("Twin", 0, "second"),
        ("lee", 2, "second"),
        ("Twin", 2, "tie"),
    ]:
        with acting_as(Caller(name)):
            annotation.choose(task.id, *ids[pair : pair + 2], winner)
    annotation.assign(task.id, ids, ["lee", "Twin"])
    ring("Third")
    for name in ("lee", "Twin"):
        with acting_as(Caller(name)):
            annotation.choose(task.id, *ids[2:4], None if name == "Twin" else "second")
            notices.mark_read()
    configure(ASSAY_PASSWORD="team words")
    people.by_password("Twin", "team words", "here")
    backup.write(tmp_path / "new.zip")
    as_first_release(tmp_path / "new.zip", tmp_path / "old.zip", {"Twin": "Lee", "twin": "lee", "Third": "ＬＥＥ"})

    jobs.stop()
    database.close()
    url = request.getfixturevalue("postgres").blank() if backend == "postgresql" else ""
    configure(ASSAY_HOME=tmp_path / "restored", ASSAY_DATABASE_URL=url)
    backup.restore(tmp_path / "old.zip")

    found = results.get(task.id, ids[:6])
    assert [(each.people, each.disputed) for each in found] == [("fail", False), (None, True), *[("fail", False)] * 4]
    assert [[each.person for each in result.annotations] for result in found] == [
        ["Lee"],
        ["Lee", "Bo"],
        *[["Lee"]] * 4,
    ]
    assert found[2].label_of("lee") == Label("fail", tags=("slow",), note="new")
    history = annotation.read_case(task.id, ids[0]).own.history
    assert [(each.person, each.label.verdict) for each in history] == [("Lee", "pass"), ("Lee", "fail")]
    assert annotation.chosen(task.id) == {(0, 1): annotation.Chosen(2, 0, 0)}
    assert annotation.shares(task.id) == [annotation.Share("Lee", 10, 6)]
    with acting_as(Caller("LEE")):
        assert [str(notice.message) for notice in notices.recent() if notice.unread] == [
            "Generating into “Set” failed. Failed"
        ]

    # The rule that every later change goes by gives the same verdicts.
    with database.writing() as session:
        tasks.apply_annotations(session, task.plan, ids)
    assert results.get(task.id, ids[:6]) == found
    say("LEE", task, ids[2], verdict="pass")
    assert results.get(task.id, ids[2:3])[0].label_of("Lee") == Label("pass", tags=("slow",), note="new")
