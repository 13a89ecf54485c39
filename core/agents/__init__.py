"""Agents: how one is described, called and stored."""

from core.agents.body import body_fields, read_body, read_fields, read_pairs, write_pairs
from core.agents.card import Card
from core.agents.client import AgentClient
from core.agents.connection import (
    KEY_VARIABLE,
    Ability,
    Connection,
    Marks,
    Override,
    Profile,
    overridden,
    read_connection,
)
from core.agents.curl import Pasted, from_curl
from core.agents.keys import lift_keys, possible_keys
from core.agents.outputs import Outputs
from core.agents.preset import Preset
from core.agents.presets import PRESETS
from core.agents.request_parts import request_fields, session_path, with_variable
from core.agents.sessions import Carried, carried, may_refuse_session
from core.agents.stored import (
    AGENTS,
    AgentVersion,
    access,
    by_reference,
    check,
    copy,
    create,
    delete,
    free_name,
    key_names,
    latest,
    listed,
    on_model,
    requests_per_minute,
    restore,
    save,
    version,
    versions,
)
from core.agents.suggestions import (
    ReplyField,
    header_fields,
    is_good_reply,
    reply_fields,
    session_ids,
    settled_pieces,
    suggested,
)
from core.agents.task_file import from_task_file, to_task_file
from core.agents.trial import AgentTrial, read_card, reread, start_trial, try_agent

# The names that release 0.1.0 exported.
Trial = AgentTrial

__all__ = [
    "AGENTS",
    "KEY_VARIABLE",
    "PRESETS",
    "Ability",
    "AgentClient",
    "AgentTrial",
    "AgentVersion",
    "Card",
    "Carried",
    "Connection",
    "Marks",
    "Outputs",
    "Override",
    "Pasted",
    "Preset",
    "Profile",
    "ReplyField",
    "Trial",
    "access",
    "body_fields",
    "by_reference",
    "carried",
    "check",
    "copy",
    "create",
    "delete",
    "free_name",
    "from_curl",
    "from_task_file",
    "header_fields",
    "is_good_reply",
    "key_names",
    "latest",
    "lift_keys",
    "listed",
    "may_refuse_session",
    "on_model",
    "overridden",
    "possible_keys",
    "read_body",
    "read_card",
    "read_connection",
    "read_fields",
    "read_pairs",
    "reply_fields",
    "request_fields",
    "requests_per_minute",
    "reread",
    "restore",
    "save",
    "session_ids",
    "session_path",
    "settled_pieces",
    "start_trial",
    "suggested",
    "to_task_file",
    "try_agent",
    "version",
    "versions",
    "with_variable",
    "write_pairs",
]
