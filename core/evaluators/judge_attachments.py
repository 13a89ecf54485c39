"""Shows a judge the attachments of a conversation, and tells when its model refuses them."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic import BaseModel

from core import attachments, prompts
from core.answers import Attachment, TranscriptTurn
from core.errors import AssayError
from core.llm import CallError, Fault
from core.settings import Language
from core.translations import msg

Judged = TypeVar("Judged", bound=BaseModel)

_INLINE_IMAGE = re.compile(r"data:(image/[\w.+-]+)(?:;[^;,\s]{1,1500}){0,4};base64,([A-Za-z0-9+/]{16,}=*)")
#: Words in the refusal of a model that takes text alone.
_ABOUT_FILES = re.compile(
    r"image|vision|multi-?modal|\bfile|pdf|content.{0,40}(type|string|array)|unknown variant|图片|图像|多模态|文件",
    re.IGNORECASE,
)


class AttachmentsRefused(AssayError):
    def __init__(self, cause: CallError) -> None:
        refused = msg(
            "The judge's model refused the attachments or images. Choose one that takes them, or tell the judge to do "
            "without (attachments: false). {problem}",
            problem=cause.message,
        )
        super().__init__("attachments_refused", refused)


@dataclass(frozen=True)
class ShownAttachments:
    """What a judge gets beside its prompt."""

    #: Each with its turn, from 1.
    seen: tuple[tuple[int, Attachment], ...] = ()
    #: Those that no chat model reads: Office files, and links to what is no image.
    unseen: tuple[Attachment, ...] = ()

    @staticmethod
    def of(turns: Sequence[TranscriptTurn]) -> "ShownAttachments":
        every = [(number, each) for number, turn in enumerate(turns, 1) for each in turn.attachments]
        seen = tuple((number, each) for number, each in every if _is_readable(each))
        return ShownAttachments(seen, tuple(each for _number, each in every if not _is_readable(each)))

    def asked(self, prompt: str, language: Language, with_images: bool) -> dict[str, Any]:
        """Return the arguments of a chat. An image that stands in the prompt as a data URL goes as an image too."""
        inline: dict[str, int] = {}

        def lifted(found: re.Match[str]) -> str:
            return f"[image {inline.setdefault(f'data:{found[1]};base64,{found[2]}', len(inline) + 1)}]"

        text = self.before(_INLINE_IMAGE.sub(lifted, prompt), language)
        files = [each for _number, each in self.seen]
        content = attachments.chat_content(text, files)
        if inline and with_images:
            content = [{"type": "text", "text": text}] if isinstance(content, str) else content
            for url, number in inline.items():
                content += [
                    {"type": "text", "text": f"[image {number}]"},
                    {"type": "image_url", "image_url": {"url": url}},
                ]
        return {"messages": [{"role": "user", "content": content}], **({"attachments": files} if files else {})}

    def noted(self, judged: Judged) -> Judged:
        """Add to a score's or a preference's reason what the judge didn't see."""
        if not self.unseen or getattr(judged, "error", None):
            return judged
        reason, names = getattr(judged, "reason", None) or "–", ", ".join(each.name for each in self.unseen)
        told = msg("{reason}\nThe judge can't read, and wasn't shown: {names}", reason=reason, names=names)
        return judged.model_copy(update={"reason": told})

    def before(self, prompt: str, language: Language) -> str:
        """Put the list of attachments before a prompt."""
        lines = [
            prompts.filled("judges/parts/attachment", language, name=each.name, turn=str(turn))
            for turn, each in self.seen
        ]
        notes = [prompts.filled("judges/parts/attachments", language, list="\n".join(lines))] if lines else []
        if names := ", ".join(each.name for each in self.unseen):
            notes.append(prompts.filled("judges/parts/unseen", language, names=names))
        return "\n\n".join([*notes, prompt])


def refusal_of(error: CallError, asked: dict[str, Any]) -> AssayError:
    """Return the error to raise for a failed call. A refusal of files is the score's own error, and pauses nothing."""
    if isinstance(asked["messages"][0]["content"], str) or error.kind not in (Fault.request, Fault.server, Fault.reply):
        return error
    reply = (error.exchange or {}).get("reply", {})
    if reply.get("status") in (413, 415) or _ABOUT_FILES.search(reply.get("body", "")):
        return AttachmentsRefused(error)
    hinted = msg("{problem} The request had attachments, which the model may not take.", problem=error.message)
    return CallError(error.kind, hinted, error.exchange)


def _is_readable(each: Attachment) -> bool:
    return each.is_image or (not each.url and each.media_type in (attachments.PDF, attachments.TEXT))
