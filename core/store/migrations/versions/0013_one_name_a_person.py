"""one name a person

Spellings of one name become one. Where two of them labelled a result, the later one counts in each field that it
filled, as if one person had given both, and the history keeps every row.
"""

import unicodedata
from collections import defaultdict
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Any

import sqlalchemy as sa
from alembic import op

from core.verdicts import Scale, ScoreState, Verdict, machine_verdict, people_verdict

revision = "0013"
down_revision = "0012"

#: The columns that say whose a row is. The first spelling that is found, in this order, stays.
OWNERS = (
    ("person", "name"),
    ("annotations", "created_by"),
    ("choices", "created_by"),
    ("assignments", "person"),
    ("jobs", "created_by"),
    ("notices", "person"),
    ("notice_reads", "person"),
)
FIELDS = ("verdict", "scores", "tags", "note", "corrected_output")


def upgrade() -> None:
    names = op.create_table(
        "names",
        sa.Column("key", sa.Text(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("key", name=op.f("pk_names")),
    )
    connection, schema = op.get_bind(), sa.MetaData()
    schema.reflect(connection, only=[*(name for name, _ in OWNERS), "verdicts", "scores", "tasks"])
    tables, kept, spellings = schema.tables, dict[str, str](), defaultdict(set)
    for name, column in OWNERS:
        owner, first = tables[name].c[column], sa.func.min(next(iter(tables[name].primary_key)))
        for given in connection.scalars(sa.select(owner).group_by(owner).order_by(first, owner)):
            tidy = " ".join(given.split())
            if key := unicodedata.normalize("NFKC", tidy).casefold():
                spellings[kept.setdefault(key, tidy)].add(given)
    op.bulk_insert(names, [{"key": key, "name": name} for key, name in kept.items()])

    changed = set()
    for person, found in spellings.items():
        if found == {person}:
            continue
        changed |= _join_annotations(tables["annotations"], sorted(found))
        _join_choices(tables["choices"], sorted(found))
        reads = tables["notice_reads"]
        for other in found - {person}:
            read = sa.select(reads.c.notice_id).where(reads.c.person == person).correlate(None)
            connection.execute(reads.delete().where(reads.c.person == other, reads.c.notice_id.in_(read)))
            for name, column in OWNERS:
                connection.execute(
                    tables[name].update().where(tables[name].c[column] == other).values({column: person})
                )
    for result_id in sorted(changed):
        _decide(schema, result_id)


def _doubled(table: sa.Table, spellings: list[str], *subject: str) -> list[Sequence[Any]]:
    """For each subject on which several spellings have a standing row, those rows, oldest first."""
    found = defaultdict(list)
    standing = table.select().where(table.c.created_by.in_(spellings), table.c.superseded_at.is_(None))
    for row in op.get_bind().execute(standing.order_by(table.c.id)).mappings():
        found[tuple(row[name] for name in subject)].append(row)
    return [rows for rows in found.values() if len(rows) > 1]


def _replace(table: sa.Table, rows: Sequence[Any], joined: dict[str, Any]) -> None:
    """A person's newest row must be the standing one, so what the last one lacks goes into a new row."""
    last = dict(rows[-1])
    is_whole = last | joined == last
    superseded = [row["id"] for row in (rows[:-1] if is_whole else rows)]
    op.get_bind().execute(table.update().where(table.c.id.in_(superseded)).values(superseded_at=datetime.now(UTC)))
    if not is_whole:
        del last["id"]
        op.get_bind().execute(table.insert().values(last | joined))


def _join_annotations(table: sa.Table, spellings: list[str]) -> set[int]:
    """Gives the results on which a vote may have gone."""
    doubled = _doubled(table, spellings, "result_id")
    for rows in doubled:
        joined = {field: row[field] for row in rows for field in FIELDS if row[field]}
        joined["scores"] = {index: score for row in rows for index, score in row["scores"].items()}
        _replace(table, rows, joined)
    return {rows[0]["result_id"] for rows in doubled}


def _join_choices(table: sa.Table, spellings: list[str]) -> None:
    for rows in _doubled(table, spellings, "first_id", "second_id"):
        winners = [row["winner"] for row in rows if row["winner"]]
        _replace(table, rows, {"winner": winners[-1] if winners else None})


def _decide(schema: sa.MetaData, result_id: int) -> None:
    """Work out people's verdict again. A result that a retry has replaced has none."""
    connection, verdicts, annotations = op.get_bind(), schema.tables["verdicts"], schema.tables["annotations"]
    if (result := connection.execute(verdicts.select().where(verdicts.c.result_id == result_id)).first()) is None:
        return
    said = connection.execute(_current(annotations, result_id)).all()
    given = [Verdict(each.verdict) for each in said if each.verdict]
    scored = result.machine is not None and not result.agent_error
    recomputed = [_recomputed(schema, result, each.scores) for each in said if each.scores and scored and not given]
    people, disputed = people_verdict(given, [verdict for verdict in recomputed if verdict])
    decided = {"people": people and people.value, "disputed": disputed}
    connection.execute(verdicts.update().where(verdicts.c.result_id == result_id).values(decided))


def _recomputed(schema: sa.MetaData, result: Any, corrected: dict[str, float]) -> Verdict | None:
    """The verdict that one person's corrected scores lead to, if they touch an evaluator that decides."""
    connection, tasks = op.get_bind(), schema.tables["tasks"]
    plan = connection.execute(sa.select(tasks.c.plan).where(tasks.c.id == result.task_id)).scalar_one()
    scores = {row.evaluator: row for row in connection.execute(_current(schema.tables["scores"], result.result_id))}
    outcomes, touched = [], False
    for index, evaluator in enumerate(plan["evaluators"]):
        scale, score = Scale.model_validate(evaluator["spec"].get("scale", {})), scores.get(index)
        if evaluator.get("retired") or scale.report_only:
            continue
        if str(index) in corrected:
            mark = (score.detail or {}).get("pass_mark") if score else None
            outcomes.append((ScoreState.SCORED, scale.marked(mark).passes(corrected[str(index)])))
            touched = True
        elif score:
            outcomes.append((ScoreState(score.state), score.passed))
    return machine_verdict(False, outcomes) if touched else None


def _current(table: sa.Table, result_id: int) -> sa.Select[Any]:
    return table.select().where(table.c.result_id == result_id, table.c.superseded_at.is_(None))
