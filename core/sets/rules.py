"""The rules for a valid case, whether it is imported, added or edited."""

import re
import unicodedata
from collections.abc import Mapping

from core import limits
from core.errors import AssayError
from core.evaluators.recorded import LONG_HEADERS
from core.settings import settings
from core.store.columns import clean
from core.text import folded
from core.translations import msg

# A database can index only so much text.
LONGEST_SESSION_ID = 256
#: These columns hold a recorded answer, which may be as long as a live one.
RECORDED = LONG_HEADERS | {"system_prompt"}

_TURN = re.compile(r"(?:第|turn)?\s*(\d{1,9})(?:[.,]0*)?\s*轮?", re.IGNORECASE)


def cell(text: str | None) -> str | None:
    """Return a cell's text as it is, spaces included, or None if it is blank."""
    return clean(text) if text and not text.isspace() else None


def session_name(text: str | None) -> str | None:
    return cell(text and text.strip())


def turn_number(text: str | None) -> int | None:
    if text is None or not text.strip():
        return None
    if (found := _TURN.fullmatch(unicodedata.normalize("NFKC", text).strip())) and int(found[1]):
        return int(found[1])
    raise AssayError("turn_invalid", msg("turn must be a whole number from 1, not “{text}”", text=text[:40]))


def longest_cell(header: str) -> int:
    most = settings()
    return max(most.max_cell_characters, int(most.max_reply_mb * 2**20) if folded(header) in RECORDED else 0)


def problems(
    query: str | None, reference: str | None, session_id: str | None, turn: int | None, cells: Mapping[str, str]
) -> list[AssayError]:
    """List all that is wrong with one case, taken alone. `cells` are by header."""
    most, found = settings(), []
    if not query:
        found.append(AssayError("query_required", msg("query is required")))
    elif len(query) > most.max_query_characters:
        found.append(limits.refusal("max_query_characters", msg("Characters in a query")))
    if reference and len(reference) > most.max_reference_characters:
        found.append(limits.refusal("max_reference_characters", msg("Characters in a reference")))
    for header, text in cells.items():
        if len(text) <= most.max_cell_characters or len(text) <= longest_cell(header):
            continue
        if folded(header) in RECORDED:
            found.append(limits.refusal("max_reply_mb", msg("Megabytes in “{header}”", header=header)))
        else:
            found.append(limits.refusal("max_cell_characters", msg("Characters in “{header}”", header=header)))
    if session_id and len(session_id) > LONGEST_SESSION_ID:
        too_long = msg("a session id has at most {most} characters", most=LONGEST_SESSION_ID)
        found.append(AssayError("session_too_long", too_long))
    if not session_id and turn not in (None, 1):
        found.append(AssayError("session_required", msg("turn {turn} needs a session id", turn=turn or 0)))
    return found


def check_turn(session_id: str, turn: int, expected: int) -> None:
    if turn != expected:
        raise AssayError(
            "turn_order_mismatch",
            msg(
                "Conversation “{session}” needs turn {expected} here, not {turn}. "
                "Turns run 1, 2, 3 with no gap or repeat.",
                session=session_id,
                expected=expected,
                turn=turn,
            ),
        )
    if turn > settings().max_turns:
        raise limits.refusal("max_turns", msg("Turns in conversation “{session}”", session=session_id))


def check_size(cases: int, columns: int) -> None:
    limits.check("max_cases", cases, msg("Cases in a set"))
    limits.check("max_columns", columns, msg("Custom columns in a set"))
