"""An agent that a task file defines in place."""

from collections.abc import Mapping
from typing import Any

from core.agents.body import read_json
from core.agents.connection import Connection, read_connection
from core.agents.hook import HOOK_NAMES
from core.agents.keys import lift_keys
from core.errors import unknown_key, within
from core.translations import msg


def from_task_file(given: Mapping[str, Any]) -> tuple[Connection, dict[str, str]]:
    """Read a connection, and return it with the literal keys taken out. An unknown variable is an input field."""
    fields = dict(given)
    if "model_id" in fields:
        raise unknown_key("agent.model_id")
    if isinstance(method := fields.get("method"), str):
        fields["method"] = method.upper()
    fields = _with_json_body(fields)
    for name, title in HOOK_NAMES.items():
        if isinstance(fields.get(name), dict):
            with within(title):
                fields[name] = _with_json_body(fields[name])
    connection = read_connection(fields, "agent")
    inputs = (*connection.inputs, *connection.unknown_variables)
    return lift_keys(read_connection(connection.model_dump() | {"inputs": inputs}, "agent"))


def _with_json_body(request: dict[str, Any]) -> dict[str, Any]:
    """Parse a body that was written as a text of JSON."""
    if isinstance(body := request.get("body"), str) and body.lstrip().startswith(("{", "[")) and body[:2] != "{{":
        return request | {"body": read_json(body, msg("Body"))}
    return request


def to_task_file(connection: Connection) -> dict[str, Any]:
    return {"preset": connection.preset} | connection.model_dump(
        mode="json", exclude_defaults=True, exclude={"model_id"}
    )
