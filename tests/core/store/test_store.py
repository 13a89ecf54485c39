import math
import re
import sqlite3
from contextlib import closing
from importlib import import_module

import pytest
from alembic.autogenerate import compare_metadata
from alembic.operations import Operations
from alembic.runtime.migration import MigrationContext
from sqlalchemy import NullPool, create_engine, text

from core import sets, tasks
from core.errors import AssayError
from core.store import database, schema, secrets, tables
from core.store.columns import to_json
from tests.support.tasks import judge, run_task


def test_the_migrations_build_the_tables_that_the_code_declares():
    with database.engine().connect() as connection:
        context = MigrationContext.configure(connection, opts={"compare_type": False})
        assert compare_metadata(context, tables.metadata()) == []


def test_a_new_sqlite_file_is_what_the_migrations_make():
    """After a change to them, run `python -m core.store.schema`."""

    def statements(script):
        # Alembic lists a rebuilt table's constraints and indexes in any order.
        return sorted(sorted(re.split(r",?\n", each)) for each in script.split(";\n"))

    assert statements(schema.BLANK.read_text()) == statements(schema.blank_script())


@pytest.mark.sqlite
@pytest.mark.parametrize("older", [False, True])
def test_a_deleted_tasks_room_goes_back_to_the_disk(workspace, tmp_path, request, older):
    def megabytes():
        return sum(path.stat().st_size for path in workspace.glob("assay.db*") if "before" not in path.name) / 2**20

    if older:
        workspace.mkdir()
        with create_engine(f"sqlite:///{workspace}/assay.db", poolclass=NullPool).begin() as connection:
            schema.migrate(connection, "0010")
    request.getfixturevalue("engine")
    task = run_task(tmp_path, [{"query": f"q{n}", "output": "word " * 6000} for n in range(50)], repeats=10)
    assert megabytes() > 15
    tasks.delete(task.id)
    assert megabytes() < 4
    with closing(sqlite3.connect(workspace / "assay.db")) as file:
        assert file.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_database_from_a_newer_release_is_refused():
    with database.writing() as session:
        session.exec(text("UPDATE alembic_version SET version_num = '9999'"))
    database.close()
    with pytest.raises(AssayError, match="newer release"):
        database.engine()


def test_an_id_is_never_reused():
    first = sets.create("First")
    sets.delete(first)
    assert sets.create("First") > first


def test_json_is_stored_searchable_and_clean():
    assert to_json({"问": ["a\0", "\ud800", math.nan, "NaN"]}) == '{"问":["a\ufffd","\ufffd",null,"NaN"]}'


def test_a_key_is_unreadable_without_the_secret(workspace, configure):
    workspace.mkdir(exist_ok=True)
    sealed = secrets.seal({"secret": "sk-planted"})
    assert "planted" not in sealed and secrets.unseal(sealed) == {"secret": "sk-planted"}
    configure(ASSAY_SECRET_KEY="another")
    with pytest.raises(AssayError, match="ASSAY_SECRET_KEY"):
        secrets.unseal(sealed)


def test_judges_tokens_of_the_first_release_are_counted_as_before(tmp_path, chat_server, engine):
    marks = chat_server(lambda body: '{"score": 1, "winner": "tie"}')
    cases = [{"query": "q", "reference": reference, "a": "x", "b": "y"} for reference in ("- [ ] one\n- [ ] two", None)]
    keys = {"variants": [{"column": "a"}, {"column": "b"}], "pairwise": {"model": {"url": marks.url, "model": "m"}}}
    task = run_task(tmp_path, cases, evaluators=[judge(marks), {"name": "same", "rules": [{"op": "equals"}]}], **keys)
    before = tasks.spending(task.id)

    with database.engine().begin() as connection:
        connection.execute(text("DROP TABLE judge_calls"))
        with Operations.context(MigrationContext.configure(connection)):
            import_module("core.store.migrations.versions.0011_judge_calls").upgrade()
    after = tasks.spending(task.id)
    assert (after, after.evaluators[0].calls, after.pairwise.calls, after.judges.tokens) == (before, 4, 4, 120)
