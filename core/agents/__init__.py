"""Agents: how one is described, called and stored."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.agents.body import body_fields, read_body, read_fields, read_json, read_pairs, write_pairs
    from core.agents.card import Card
    from core.agents.client import AgentClient
    from core.agents.connection import (
        Ability,
        Connection,
        Marks,
        Override,
        Profile,
        overridden,
        read_connection,
    )
    from core.agents.curl import Pasted, from_curl
    from core.agents.hook import HOOK_NAMES, Hook, HookName
    from core.agents.hook_trial import IDLE_MINUTES, HookTrial, TrialConversation
    from core.agents.keys import lift_keys, possible_keys
    from core.agents.one_message import MessageTrial, try_message
    from core.agents.outputs import Outputs
    from core.agents.preset import Preset
    from core.agents.presets import PRESETS
    from core.agents.python import with_function_inputs
    from core.agents.request_parts import request_fields, session_path, with_variable
    from core.agents.sessions import Carried, carried, may_refuse_session
    from core.agents.stored import (
        AGENTS,
        AgentVersion,
        access,
        by_reference,
        check,
        check_hook,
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
        stored_keys,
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
        setup_fields,
        suggested,
    )
    from core.agents.task_file import from_task_file, to_task_file
    from core.agents.tool_errors import check_tool_error, with_tool_errors
    from core.agents.trial import AgentTrial, read_card, reread, start_trial, try_agent
    from core.llm.endpoint import KEY_VARIABLE

    # The names that release 0.1.0 exported.
    Trial = AgentTrial
else:
    lazy.export(__name__)
