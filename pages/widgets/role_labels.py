"""What a case's own fields are called."""

from core.translations import _


def role_labels(scenarios: bool) -> dict[str, str]:
    """Return the label of each role. A scenario's query and reference go by other names."""
    query, reference = (_("Brief"), _("Right outcome")) if scenarios else (_("Query"), _("Reference"))
    return {"session_id": _("Session"), "turn": _("Turn"), "query": query, "reference": reference}
