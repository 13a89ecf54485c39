"""How a preset's request carries attachments."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from core import attachments
from core.agents import paths
from core.answers import Attachment, Question

Json = dict[str, Any]
Content = Callable[[str, Sequence[Attachment]], Any]
#: Changes a request's body. It gets the id of each attachment that was uploaded.
Attach = Callable[[Json, Question, Mapping[Attachment, str]], object]


@dataclass(frozen=True)
class FileUpload:
    """A service's route for files, which a request then names by their ids."""

    #: From the base that the preset's own path starts at.
    path: str
    #: Where the reply has the id.
    id_at: paths.Place
    fields: Mapping[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Carrier:
    attach: Attach
    takes: Callable[[Attachment], bool] = lambda attachment: True
    upload: FileUpload | None = None


def in_messages(*place: str, content: Content = attachments.chat_content) -> Attach:
    """Put attachments into the user's messages at this place of the body, which end with the question's own."""

    def attach(body: Json, question: Question, _ids: object) -> None:
        asked = [message for message in paths.at(body, place) if message["role"] == "user"]
        for message, attached in zip(reversed(asked), reversed(question.attachments_by_turn), strict=False):
            if attached:
                message["content"] = content(message["content"], attached)

    return attach
