"""Coze's chat, in the cloud or self-hosted as Coze Studio."""

from collections.abc import Mapping
from typing import Any

from core.agents.carrier import Carrier, FileUpload, Json
from core.agents.paths import at
from core.agents.preset import Preset
from core.agents.rules import LAST, UNREADABLE, OutputRule, complete, error, usage
from core.agents.values import objects
from core.answers import Attachment, Question
from core.llm import Fault
from core.llm.frames import parsed
from core.text import json_text
from core.translations import msg

_WHOLE_MESSAGE = "conversation.message.completed"


def _decoded(value: Any) -> Any:
    return parsed(value) if isinstance(value, str) else value


def _recalled(message: Any) -> list[Any]:
    """List the chunks of a knowledge recall, which are encoded twice. The cloud calls its message `verbose`."""
    kind, content = at(message, ("type",)), _decoded(at(message, ("content",)))
    if kind != "knowledge" and (kind, at(content, ("msg_type",))) != ("verbose", "knowledge_recall"):
        return []
    recall = _decoded(at(content, ("data",)))
    return objects(recall["chunks"]) if isinstance(recall, dict) and "chunks" in recall else [UNREADABLE]


def _attach(body: Json, question: Question, ids: Mapping[Attachment, str]) -> None:
    files = [
        {"type": "image" if each.is_image else "file"}
        | ({"file_url": each.url} if each.url else {"file_id": ids[each]})
        for each in question.attachments
    ]
    if files:
        content = json_text([{"type": "text", "text": question.query}, *files])
        body["additional_messages"][-1] |= {"content": content, "content_type": "object_string"}


PRESET = Preset(
    msg("Coze"),
    "https://api.coze.cn",
    "/v3/chat",
    query={"conversation_id": "{{session}}"},
    body=lambda given: {
        "bot_id": given.bot,
        # A bot remembers things by user, which would carry over between conversations.
        "user_id": "{{visitor}}",
        "stream": True,
        "auto_save_history": True,
        "additional_messages": [{"role": "user", "type": "question", "content": "{{query}}", "content_type": "text"}],
        "custom_variables": given.input_variables or None,
        "parameters": given.input_variables or None,
    },
    rules=(
        error("error conversation.chat.requires_action"),
        error("conversation.chat.failed", each=("last_error", "$")),
        error("whole", "@.code > 0"),
        OutputRule(
            {"answer": "content", "reasoning": "reasoning_content"},
            "conversation.message.delta",
            "@.type == 'answer'",
            key="id",
            append=True,
        ),
        OutputRule({"final": "content"}, _WHOLE_MESSAGE, "@.type == 'answer' && @.content_type != 'audio'", key="id"),
        OutputRule(
            {"tool.name": ("function.name", "name"), "tool.arguments": ("function.arguments", "arguments")},
            _WHOLE_MESSAGE,
            "@.type == 'function_call'",
            each="content|json",
        ),
        OutputRule({"tool.result": "content"}, _WHOLE_MESSAGE, "@.type in ['tool_response', 'tool_output']", key=LAST),
        OutputRule(
            {"passage.text": "slice", "passage.source": "meta.document.name", "passage.score": "score"},
            _WHOLE_MESSAGE,
            each=_recalled,
        ),
        OutputRule({"session": "conversation_id"}),
        usage("usage", "input_count", "output_count", "token_count", "conversation.chat.completed"),
        complete("conversation.chat.completed"),
    ),
    carrier=Carrier(_attach, upload=FileUpload("/v1/files/upload", ("data", "id"))),
    bot=msg("Bot ID"),
    faults={
        **dict.fromkeys((4100, 4101, 700012006), Fault.auth),
        **dict.fromkeys((4008, 4011, 4019, 4022, 4028), Fault.quota),
        # Coze's SDK takes 4013 for a rate limit, and its documents for a model's fault. Either is worth another try.
        **dict.fromkeys((4009, 4013, 4020), Fault.rate_limit),
        # The cloud's internal error, and Coze Studio's.
        **dict.fromkeys((5000, 103200002), Fault.server),
    },
)
