"""What a model or an agent was asked in one span, and what it replied."""

from collections.abc import Collection, Hashable, Iterable
from dataclasses import dataclass, field

from core.answers import ToolCall
from core.sets.formats.messages import ChatCall, ChatMessage, read_messages
from core.sets.formats.shapes import Findings, LoggedTurn
from core.sets.formats.traces.operations import Operation


@dataclass(slots=True)
class AskedTurn:
    """Messages of the user in a row, and the agent's that follow them."""

    queries: list[str] = field(default_factory=list)
    replies: list[ChatMessage] = field(default_factory=list)
    #: Of each query.
    attachments: list[list[str]] = field(default_factory=list)

    @property
    def calls(self) -> list[ChatCall]:
        return [call for reply in self.replies for call in reply.calls]

    def logged(self, unanswered: Collection[str]) -> list[LoggedTurn]:
        """Return it as a turn, after one for each of its messages that was the query of a run that failed."""
        split = max((place for place, text in enumerate(self.queries[:-1], 1) if text in unanswered), default=0)
        turn = LoggedTurn("\n\n".join(self.queries[split:]))
        turn.attachments = [each for listed in self.attachments[split:] for each in listed]
        if self.replies:
            turn.output, turn.tool_calls = "\n\n".join(self.replies[-1].texts), tool_calls(self.calls)
        failed = zip(self.queries[:split], self.attachments, strict=False)
        return [*(LoggedTurn(query, attachments=listed) for query, listed in failed), turn]


class SpanExchange:
    def __init__(self, operation: Operation) -> None:
        self.operation, self.span = operation, operation.span
        #: What was left out of its messages. That matters only if they become a turn.
        self.findings = Findings()
        inputs = read_messages(operation.inputs, self.findings, operation.system)
        prompts = (text for message in inputs if message.role == "system" for text in message.texts)
        self.system = "\n\n".join(dict.fromkeys(prompts))
        #: The last is its own, and the others are history.
        self.turns = _turns(inputs)
        self.query = "\n\n".join(self.turns[-1].queries) if self.turns else ""
        #: The last of the agent's messages that it was given.
        self.before = next((message for message in reversed(inputs) if message.role == "assistant"), None)
        outputs = read_messages(operation.outputs, self.findings)
        # Some instrumentations write each block of a reply as a message.
        replies = [
            each for each in (outputs if operation.role == "model" else outputs[-1:]) if each.role == "assistant"
        ]
        texts, calls = [text for each in replies for text in each.texts], [c for each in replies for c in each.calls]
        self.reply = ChatMessage("assistant", texts, calls) if texts or calls else None
        self.answer = "\n\n".join(texts)

    @property
    def goes_on(self) -> bool:
        """Say whether the agent has already begun to answer its query."""
        return bool(self.turns and self.turns[-1].replies)


def _turns(messages: list[ChatMessage]) -> list[AskedTurn]:
    turns: list[AskedTurn] = []
    for message in messages:
        if message.role == "user" and (message.texts or message.other_parts):
            if not turns or turns[-1].replies:
                turns.append(AskedTurn())
            turns[-1].queries.append("\n\n".join(message.texts) or "[attachment]")
            turns[-1].attachments.append(message.attachments)
        elif message.role == "assistant" and turns:
            turns[-1].replies.append(message)
    return turns


def call_key(call: ChatCall) -> Hashable:
    """Tell a call from others. Its id alone may repeat."""
    return call.id, call.name, repr(call.arguments)


def message_key(message: ChatMessage) -> Hashable:
    return tuple(map(call_key, message.calls)) or "".join(message.texts).strip()


def tool_calls(calls: Iterable[ChatCall]) -> list[ToolCall]:
    return [ToolCall(name=call.name, arguments=call.arguments, result=call.result, error=call.error) for call in calls]
