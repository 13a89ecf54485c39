"""The job that drafts a brief from each transcript. Each reply is stored, so another attempt goes on from there."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from sqlmodel import select

from core import llm, sets
from core.errors import AssayError, NotFound
from core.generation import replies, steps, to_set
from core.generation.duplicates import Asked
from core.generation.flags import flags
from core.generation.notes import Notes
from core.generation.request import RETOLD, GenerationRequest
from core.generation.retold import TRANSCRIPT_CHARACTERS, Retold
from core.jobs import Running
from core.model_calls import ModelCalls
from core.sets import draft, rules
from core.settings import Language, settings
from core.store.database import reading, writing
from core.store.tables.sets import CaseRow
from core.text import shortened
from core.translations import Message, msg

#: The step that holds the conversations.
GIVEN = "conversations"

_Steps = dict[str, dict[str, Any]]


def run(job: Running) -> None:
    """Whatever stops the model pauses the job, so that nobody has to choose the conversations again."""
    stored = steps.stored(job.id)
    given = {f"brief {number}": Retold(**each) for number, each in enumerate(stored.pop(GIVEN)["all"])}
    try:
        _ask(job, given, stored)
    except (llm.CallError, NotFound) as cause:
        steps.pause(job, cause, [name for name, outcome in stored.items() if "error" in outcome])
        return
    failed = {name: AssayError.from_json(stored[name]["error"]) for name in given if "error" in stored[name]}
    if len(failed) == len(given):
        steps.pause(job, list(failed.values())[-1], list(failed))
        return
    job.progress(msg("Checking and saving the cases"), 97, 100)
    _save(job, given, stored, failed)


def _ask(job: Running, given: Mapping[str, Retold], stored: _Steps) -> None:
    request = GenerationRequest.model_validate(job.payload["request"])
    endpoint = llm.model(request.model_id).endpoint
    access = llm.model_access(request.model_id, endpoint)

    def store(name: str, reply: llm.Reply | llm.CallError) -> None:
        outcome = _read(steps.outcome_of(reply), given[name].language)
        with writing() as session:
            job.hold(session)
            steps.put(session, job.id, name, outcome)
            calls.store_tokens(session)
        stored[name] = outcome

    def tell() -> None:
        job.progress(msg("Drafting briefs"), 95 * len(stored) // len(given), 100)

    with ModelCalls(job, endpoint, access, request.concurrency or settings().default_concurrency) as calls:
        calls.each([name for name in given if name not in stored], lambda n: calls.ask(given[n].prompt), store, tell)


def _read(outcome: dict[str, Any], language: Language) -> dict[str, Any]:
    if "error" in outcome:
        return outcome
    written = [turn for [turn] in replies.scenarios(outcome["reply"], language) if turn.query and turn.reference]
    if not written:
        unusable = msg("The model's reply had no brief with a right outcome.")
        return {"error": AssayError("nothing_generated", unusable).to_json()}
    if problems := rules.problems(written[-1].query, written[-1].reference, None, None, {}):
        return {"error": problems[0].to_json()}
    return {"brief": written[-1].query, "outcome": written[-1].reference}


def _save(job: Running, given: Mapping[str, Retold], stored: _Steps, failed: Mapping[str, AssayError]) -> None:
    drafted, duplicates = [name for name in given if name not in failed], job.payload["duplicates"]
    if duplicates is not None:
        with reading() as session:
            briefs = session.exec(select(CaseRow.query).where(draft.in_draft(job.subject_id or 0)))
            asked = Asked()
            for brief in briefs:
                asked.add_conversation([brief])
        drafted = [name for name in drafted if asked.is_new([stored[name]["brief"]])]
        duplicates += len(given) - len(failed) - len(drafted)
    if not drafted and not failed:
        raise nothing_new(duplicates)
    [(language, _count)] = Counter(each.language for each in given.values()).most_common(1)
    warnings = _warnings(duplicates, [given[name] for name in drafted], {given[n].name: e for n, e in failed.items()})
    if not drafted:
        steps.pause(job, list(failed.values())[-1], list(failed))
        return
    with writing() as session:
        row = sets.SETS.get(session, job.subject_id or 0, lock=True)
        notes = Notes.among(draft.columns_of(row))
        cases = [_case(given[name], stored[name], notes, language) for name in drafted]
        job.finish(session, to_set.commit(session, row, cases, True, warnings))


def nothing_new(duplicates: int) -> AssayError:
    return AssayError("all_duplicates", msg("Nothing was added. Near-duplicates left out: {n}.", n=duplicates))


def _case(told: Retold, written: Mapping[str, str], notes: Notes, language: Language) -> sets.NewCase:
    flagged = flags(RETOLD, written["brief"], written["outcome"], "", told.passage, "")
    values = {
        "kind": RETOLD,
        "source": f"{told.task} · {told.name}",
        "passage": told.passage,
        "check": "flagged" if flagged else "",
        "review": "unreviewed",
    }
    cells = dict(notes.cell(note, value, language) for note, value in values.items())
    return sets.NewCase(written["brief"], written["outcome"], cells=told.cells | cells, attachments=told.attachments)


def _warnings(duplicates: int | None, drafted: Sequence[Retold], failed: Mapping[str, AssayError]) -> list[Message]:
    warnings = [msg("Near-duplicates left out: {n}.", n=duplicates)] if duplicates else []
    if failed:
        lost = msg(
            "Conversations that got no brief: {n} ({names}). Add them again to retry. The last problem: {problem}",
            n=len(failed),
            names=shortened(", ".join(failed), 300),
            problem=list(failed.values())[-1].message,
        )
        warnings.append(lost)
    if n := sum(each.cut for each in drafted):
        long = msg(
            "Conversations over {most:,} characters, whose middle the model didn't read: {n}.",
            most=TRANSCRIPT_CHARACTERS,
            n=n,
        )
        warnings.append(long)
    return warnings
