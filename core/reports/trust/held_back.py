"""Splitting a trial's labels: half are shown, to tune the judge on, and half are held back, to measure it on."""

from collections.abc import Iterator, Sequence
from hashlib import blake2b

from core import annotation
from core.annotation import results
from core.annotation.audit import Judged
from core.batches import batches
from core.evaluators import Judge

#: With fewer conversations held back, a trial gives no figure for them.
FEWEST_HELD_BACK = 10
#: In UTF-8. A shorter text may stand in a prompt by chance.
SHORTEST_QUOTED_BYTES = 20


def held_back(task_id: int, labelled: Sequence[Judged], spec: Judge) -> tuple[set[int], int]:
    """Return the numbers of the clusters that are held back from this judge, and how many more it quotes.

    The task's id seeds the choice, so a conversation keeps its side through every trial and further labels. One that
    the judge's prompt quotes, as an example, has been shown to the model and is not held back.
    """
    drawn = [each for each in labelled if _is_drawn(task_id, each.cluster)]
    cluster_of = {each.conversation: each.cluster for each in drawn}
    prompts = _squeezed(" ".join(filter(None, (spec.prompt, spec.checklist_prompt, spec.process_prompt))))
    quoted = {
        cluster_of[conversation]
        for conversation, text in _texts(task_id, drawn, whole=spec.scope == "conversation")
        if len(text.encode()) >= SHORTEST_QUOTED_BYTES and text in prompts
    }
    return set(cluster_of.values()) - quoted, len(quoted)


def _texts(task_id: int, labelled: Sequence[Judged], *, whole: bool) -> Iterator[tuple[int, str]]:
    """Yield each query and output that the judge reads, with its conversation's number."""
    for ids in batches([each.id for each in labelled], 500):
        if whole:
            found = [turn for run in annotation.conversations(task_id, ids) for turn in run.turns]
        else:
            found = results.get(task_id, ids)
        for result in found:
            for turn in (result, *(result.transcript or ())):
                yield from ((result.conversation, _squeezed(text)) for text in (turn.query, turn.output or ""))


def _is_drawn(task_id: int, cluster: int) -> bool:
    return blake2b(f"held back {task_id} {cluster}".encode(), digest_size=1).digest()[0] % 2 == 0


def _squeezed(text: str) -> str:
    return " ".join(text.casefold().split())
