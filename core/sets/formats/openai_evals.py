"""The samples of OpenAI's evals: an `input`, as text or as messages, and its `ideal` answers."""

from collections.abc import Mapping
from typing import Any

from core import accepted_answers
from core.sets.formats.messages import messages_in, turns_of
from core.sets.formats.shapes import Entry, Findings, Format, LoggedTurn, has_roles, nested, one_by_one
from core.sets.sheets import cell_text
from core.translations import msg

_SPEAKERS = {"example_user": "user", "example_assistant": "assistant"}
_EXAMPLES = msg(
    "Examples and earlier messages are no cases. They are kept in the column “examples”, which the agent gets only if "
    "its request names it."
)
_SYSTEM_ASKS = msg("There is no message of the user, so the last system message is the query.")


def _fits(record: Mapping[str, Any]) -> bool:
    return record.keys() >= {"input", "ideal"} and not has_roles(
        record, ("query", "reference", "session_id"), ["input"]
    )


def _read(record: dict[str, Any], findings: Findings) -> Entry:
    fields = dict(record)
    given, ideal = fields.pop("input"), fields["ideal"]
    messages = messages_in(given)
    turn = _asked(messages, findings) if messages else LoggedTurn(cell_text(given))
    # Only messages that came as text show that this is a spreadsheet. Elsewhere "[1, 2]" is one answer.
    listed = nested(ideal) if messages and isinstance(given, str) else ideal
    if isinstance(listed, list) and (listed is ideal or all(isinstance(answer, str) for answer in listed)):
        turn.reference = accepted_answers.written([cell_text(answer) for answer in listed]) or None
    else:
        turn.reference = cell_text(ideal) or None
    findings.columns |= dict.fromkeys(fields)
    return Entry(findings.line, [turn], fields=fields)


def _asked(messages: list[Any], findings: Findings) -> LoggedTurn:
    """Make one turn. The user's last messages are its query, and what the two sides said before is examples."""
    said = [(_SPEAKERS.get(each.get("name"), each["role"]), _text(each, findings)) for each in messages]
    # An example's question is never the query.
    asking = [
        place for place, each in enumerate(messages) if each["role"] == "user" and each.get("name") not in _SPEAKERS
    ]
    if not asking:
        asking = [place for place, (role, _content) in enumerate(said) if role in ("system", "user")][-1:]
        findings.note("system_as_query", _SYSTEM_ASKS)
    first = last = asking.pop()
    while asking and asking.pop() == first - 1:
        first -= 1
    rest = said[:first] + said[last + 1 :]
    turn = LoggedTurn("\n\n".join(text for _role, text in said[first : last + 1]))
    attached = [
        [source for each in _read_as_user(message, findings) for source in each.attachments] for message in messages
    ]
    turn.attachments = [source for sources in attached[first : last + 1] for source in sources]
    if any(attached[:first] + attached[last + 1 :]):
        findings.note("parts_left_out", msg("The attachments of other messages than the query are left out."))
    turn.system_prompt = "\n\n".join(text for role, text in rest if role in ("system", "developer")) or None
    if examples := [f"{role.title()}: {text}" for role, text in rest if role not in ("system", "developer")]:
        turn.fields["examples"] = "\n".join(examples)
        findings.note("examples_kept", _EXAMPLES)
    return turn


def _text(message: Mapping[str, Any], findings: Findings) -> str:
    return "".join(turn.query for turn in _read_as_user(message, findings))


def _read_as_user(message: Mapping[str, Any], findings: Findings) -> list[LoggedTurn]:
    return turns_of([{"role": "user", "content": message["content"]}], findings)


SAMPLES = Format("openai_evals", msg("OpenAI evals"), _fits, one_by_one(_read), log=False)
