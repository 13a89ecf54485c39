"""Splitting a trial's labels: half are shown, to tune the judge on, and half are held back, to measure it on."""

from collections.abc import Sequence
from hashlib import blake2b

from core.annotation import results
from core.annotation.audit import Judged
from core.batches import batches
from core.evaluators import Judge

#: With fewer conversations held back, a trial gives no figure for them.
FEWEST_HELD_BACK = 10
#: In UTF-8. A shorter text may stand in a prompt by chance.
SHORTEST_QUOTED_BYTES = 20


def held_back(task_id: int, labelled: Sequence[Judged], spec: Judge) -> set[int]:
    """Return the numbers of the conversations that are held back from this judge.

    The task's id seeds the choice, so a conversation keeps its side through every trial and further labels. One that
    the judge's prompt quotes, as an example, has been shown to the model and is not held back.
    """
    drawn = [each for each in labelled if _is_drawn(task_id, each.conversation)]
    prompts = _squeezed(" ".join(filter(None, (spec.prompt, spec.checklist_prompt, spec.process_prompt))))
    quoted = {
        result.conversation
        for some in batches(drawn, 500)
        for result in results.get(task_id, [each.id for each in some])
        for text in map(_squeezed, (result.query, result.output or ""))
        if len(text.encode()) >= SHORTEST_QUOTED_BYTES and text in prompts
    }
    return {each.conversation for each in drawn} - quoted


def _is_drawn(task_id: int, conversation: int) -> bool:
    return blake2b(f"held back {task_id} {conversation}".encode(), digest_size=1).digest()[0] % 2 == 0


def _squeezed(text: str) -> str:
    return " ".join(text.casefold().split())
