"""Scoring code to start from."""

from core.translations import msg

CODE_EXAMPLES = {
    "contains": (
        msg("True or false"),
        """\
def evaluate(output, reference):
    return reference.strip().lower() in output.lower()
""",
    ),
    "keywords": (
        msg("A share, with a reason"),
        """\
import re


def evaluate(output, reference):
    keywords = [word.strip() for word in re.split("[,，、]", reference) if word.strip()]
    found = [word for word in keywords if word in output]
    return {"score": len(found) / len(keywords), "reason": f"{len(found)}/{len(keywords)}: {found}"}
""",
    ),
    "tolerance": (
        msg("A number within 1%"),
        """\
import math
import re

NUMBER = re.compile(r"-?\\d+(?:\\.\\d+)?")


def numbers(text):
    return [float(found) for found in NUMBER.findall(text.replace(",", ""))]


def evaluate(output, reference):
    expected, given = numbers(reference)[-1], numbers(output)
    return len(given) > 0 and math.isclose(given[-1], expected, rel_tol=0.01)
""",
    ),
    "row": (
        msg("Using the set's columns"),
        """\
def evaluate(output, row):
    limit = int(row.get("max_length") or 200)
    print("limit:", limit)
    return len(output) <= limit
""",
    ),
    "tools": (
        msg("Checking tool calls"),
        """\
def evaluate(tool_calls):
    names = [call["name"] for call in tool_calls]
    return {"score": len(names) == len(set(names)), "reason": ", ".join(names)}
""",
    ),
    "state": (
        msg("Checking the state"),
        """\
def evaluate(state, row):
    status = state["orders"][row["order"]]["status"]
    return {"score": status == row["expected_status"], "reason": status}
""",
    ),
}
