"""A recorded conversation that is to become a scenario: the prompt for its brief, and its text for the reviewer."""

import re
from collections.abc import Sequence

from pydantic import BaseModel

from core import prompts
from core.answers import TranscriptTurn
from core.attachments import check_count, to_cell
from core.errors import within
from core.evaluators import transcripts
from core.settings import Language, settings
from core.text import json_text, shortened

#: What the model gets of a transcript, of each tool result in it, and of the agent's instructions or the review.
TRANSCRIPT_CHARACTERS = 60_000
RESULT_CHARACTERS = 2_000
PART_CHARACTERS = 10_000

_TAG = re.compile(r"<(?=\s*/?\s*(?:instructions|conversation|review)\s*>)", re.IGNORECASE)
_QUERY = re.compile(r"^User: (.*(?:\n  .*)*)", re.MULTILINE)


class Retold(BaseModel, frozen=True):
    #: The task's name, and the conversation's.
    task: str
    name: str
    language: Language
    prompt: str
    #: The prompt lacks the middle of the transcript.
    cut: bool
    passage: str
    #: The columns that go with the scenario, by header.
    cells: dict[str, str]
    #: Those of all its turns, as a cell.
    attachments: str = ""

    @staticmethod
    def of(
        task: str, name: str, turns: Sequence[TranscriptTurn], instructions: str, review: str, cells: dict[str, str]
    ) -> "Retold":
        language, text = _language(" ".join(turn.query for turn in turns)), _written(turns, RESULT_CHARACTERS, None)
        if cut := len(text) > TRANSCRIPT_CHARACTERS:
            half = TRANSCRIPT_CHARACTERS // 2
            text = f"{text[:half]}\n(The middle of the conversation is left out.)\n{text[-half:]}"
        parts = {
            "conversation": text,
            "instructions": shortened(instructions, PART_CHARACTERS),
            "review": shortened(review, PART_CHARACTERS),
        }
        prompt = prompts.filled("generation/retell", language, **{key: _TAG.sub("‹", parts[key]) for key in parts})
        passage = shortened(_written(turns, 200, 600), settings().max_cell_characters)
        attached = dict.fromkeys(each for turn in turns for each in turn.attachments)
        with within(name):
            check_count(len(attached))
        return Retold(
            task=task,
            name=name,
            language=language,
            prompt=prompt,
            cut=cut,
            passage=passage,
            cells=cells,
            attachments=to_cell(attached),
        )


def queries_in(passage: str) -> list[str]:
    """Read the user's queries back from the transcript that a scenario keeps."""
    return _QUERY.findall(passage)


def _language(text: str) -> Language:
    """Choose the prompt's language. The English one asks for the conversation's own, whichever that is."""
    chinese, words = re.findall(r"[\u4e00-\u9fff]", text), re.findall(r"\b[A-Za-z]+\b", text)
    return "zh" if len(chinese) > len(words) and not re.search(r"[\u3041-\u30fa]", text) else "en"


def _written(turns: Sequence[TranscriptTurn], longest_result: int, longest_output: int | None) -> str:
    def short(turn: TranscriptTurn) -> TranscriptTurn:
        calls = []
        for call in turn.tool_calls or ():
            texts = {"result": call.result, "error": call.error}
            if len(arguments := json_text(call.arguments)) > longest_result:
                texts["arguments"] = arguments
            calls.append(
                call.model_copy(update={key: text and shortened(text, longest_result) for key, text in texts.items()})
            )
        output = turn.output and shortened(turn.output, longest_output or len(turn.output))
        return TranscriptTurn(query=turn.query, output=output, tool_calls=calls)

    return transcripts.written([short(turn) for turn in turns])
