"""What a run produces: results, their scores and verdicts, pairwise preferences, and the judges' calls."""

from datetime import datetime
from typing import Any

from sqlalchemy import Index, column
from sqlmodel import Field, SQLModel

from core.store.columns import json_field, now, text_field
from core.store.tables.base import Row, owner, table_args, unique_where

#: Stands for an evaluator's index in the calls that play the user, and in those that check it.
SIMULATED_USER = -1


class ResultRow(Row, table=True):
    """One output or agent error. It never changes, but a retry or restart supersedes it."""

    __tablename__ = "results"
    __table_args__ = table_args(
        unique_where("uq_results_current", column("superseded_at").is_(None), "task_id", "place", "variant", "repeat"),
        # Holds all that the figures for usage and speed read, so that they never touch the wide rows.
        Index(
            "ix_results_figures",
            *("task_id", "variant", "superseded_at", "error_kind", "latency_ms", "first_token_ms"),
            *("tokens_in", "tokens_out", "tokens"),
        ),
    )

    task_id: int = owner("tasks")
    #: The task's case: see TaskCaseRow.
    place: int
    #: An index into the plan's variants.
    variant: int
    #: From 1.
    repeat: int
    created_at: datetime = Field(default_factory=now)
    superseded_at: datetime | None = None
    error_kind: str | None = text_field(default=None)
    latency_ms: float | None = None
    first_token_ms: float | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens: int | None = None
    #: A Message.
    error: dict[str, Any] | None = json_field(default=None)
    output: str | None = text_field(default=None)
    #: The rest of the Answer, our own "session" id, and a scenario's "transcript" and how it "ended".
    detail: dict[str, Any] = json_field(default_factory=dict)


class TurnRow(Row, table=True):
    """One answer within a scenario. A resume goes on from these, and a scenario's speed and cost are read from them."""

    __tablename__ = "turns"
    __table_args__ = table_args(
        Index(None, "task_id", "place"),
        Index(
            "ix_turns_figures",
            *("task_id", "variant", "superseded_at", "latency_ms", "first_token_ms"),
            *("tokens_in", "tokens_out", "tokens"),
        ),
    )

    task_id: int = owner("tasks")
    place: int
    variant: int
    repeat: int
    #: From 1.
    number: int
    #: Set along with its result's, or when its conversation starts again.
    superseded_at: datetime | None = None
    #: The simulated user said that this message was its last.
    done: bool = False
    latency_ms: float | None = None
    first_token_ms: float | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens: int | None = None
    query: str = text_field()
    output: str = text_field()
    #: The rest of the Answer.
    detail: dict[str, Any] = json_field(default_factory=dict)


class ScoreRow(Row, table=True):
    __tablename__ = "scores"
    __table_args__ = table_args(
        unique_where("uq_scores_current", column("superseded_at").is_(None), "result_id", "evaluator"),
        Index(None, "result_id"),
        Index(
            "ix_scores_figures",
            *("task_id", "variant", "evaluator", "superseded_at", "state", "passed", "score"),
            *("tokens_in", "tokens_out"),
        ),
    )

    task_id: int = owner("tasks")
    result_id: int = owner("results")
    variant: int
    #: An index into the plan's evaluators.
    evaluator: int
    #: Set along with its result's, or when an evaluator error is retried.
    superseded_at: datetime | None = None
    state: str = text_field()
    score: float | None = None
    raw_score: float | None = None
    passed: bool | None = None
    tokens_in: int | None = None
    tokens_out: int | None = None
    #: Text, or a Message.
    reason: Any = json_field(default=None, nullable=True)
    error: dict[str, Any] | None = json_field(default=None)
    detail: dict[str, Any] = json_field(default_factory=dict)


class VerdictRow(SQLModel, table=True):
    """One narrow row for each current result, derived from its scores and annotations by core.tasks.verdicts."""

    __tablename__ = "verdicts"
    __table_args__ = (Index(None, "task_id", "place", "variant", "repeat"),)

    result_id: int = owner("results", primary_key=True)
    task_id: int = owner("tasks")
    place: int
    variant: int
    repeat: int
    conversation: int
    cluster: int
    agent_error: bool
    #: An evaluator that counts towards the verdict erred.
    evaluator_error: bool = False
    #: None until every evaluator has had its turn.
    machine: str | None = text_field(default=None)
    #: What people's verdicts or corrected scores make of it. None leaves the machine's standing.
    people: str | None = text_field(default=None)
    disputed: bool = False
    #: Somebody has said something of it, if only a note.
    annotated: bool = False
    #: The kind of error, if a hook or the simulated user broke. The result is then unscored, and no agent error.
    fault: str | None = text_field(default=None)
    #: Of a scenario: how it ended, and how many answers the agent gave.
    ended: str | None = text_field(default=None)
    turns: int | None = None
    #: Of a failed scenario whose simulated user was checked: clear, flagged or error.
    user_check: str | None = text_field(default=None)
    #: A UserCheck that is flagged or an error.
    user_check_detail: dict[str, Any] | None = json_field(default=None)


class PreferenceRow(Row, table=True):
    """The pairwise judge's choice between two variants' results for one case and repeat."""

    __tablename__ = "preferences"
    __table_args__ = table_args(
        unique_where("uq_preferences_current", column("superseded_at").is_(None), "first_id", "second_id"),
        Index(None, "task_id", "place"),
    )

    task_id: int = owner("tasks")
    place: int
    repeat: int
    first_variant: int
    second_variant: int
    first_id: int = owner("results", index=True)
    second_id: int = owner("results", index=True)
    superseded_at: datetime | None = None
    #: first, second or tie; None on an error.
    winner: str | None = text_field(default=None)
    flipped: bool = False
    tokens_in: int | None = None
    tokens_out: int | None = None
    reason: Any = json_field(default=None, nullable=True)
    error: dict[str, Any] | None = json_field(default=None)
    detail: dict[str, Any] = json_field(default_factory=dict)


class JudgeCallRow(Row, table=True):
    """One paid call to a judge or the simulated user, usable or not. Their cost is counted from these alone."""

    __tablename__ = "judge_calls"
    __table_args__ = table_args(
        Index(None, "task_id", "place"),
        Index(None, "task_id", "question"),
        Index("ix_judge_calls_figures", "task_id", "evaluator", "calls", "tokens_in", "tokens_out", "tokens"),
    )

    task_id: int = owner("tasks")
    place: int
    #: An index into the plan's evaluators, None for the pairwise judge, or SIMULATED_USER.
    evaluator: int | None = None
    #: More than one in a row that was made from a score of release 0.1.0, which has no question and no reply.
    #: 0 where embeddings shared a request, which another row counts.
    calls: int = 1
    tokens_in: int | None = None
    tokens_out: int | None = None
    tokens: int | None = None
    #: A hash of what was asked.
    question: str | None = text_field(default=None)
    finish_reason: str | None = text_field(default=None)
    reply: str | None = text_field(default=None)
