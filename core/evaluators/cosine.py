"""The evaluator that scores how near the answer's meaning is to the reference's, by an embedding model."""

import math
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, Literal

from core import accepted_answers
from core.conversations import Subject
from core.errors import AssayError
from core.evaluators.paid_calls import PaidCalls, StoredCalls
from core.evaluators.specs import Kind, KindScorer, ScorerTools
from core.evaluators.text import rough_tokens
from core.evaluators.variables import NotApplicable, Source, Values
from core.llm import CallError, ChatClient, Fault, Reply
from core.llm.embeddings import Embedder
from core.translations import Message, msg
from core.verdicts import Scale, Score


class Meaning(Kind):
    label = msg("Embedding")
    about = msg("An embedding model measures how near the answer is to the reference. Cheap, but blind to a “not”.")
    own_keys = ("embedding",)
    asks_model = True

    kind: Literal["embedding"] = "embedding"
    #: None when the task supplies the model.
    model_id: int | None = None
    scale: Scale = Scale()

    @property
    def variables(self) -> tuple[str, ...]:
        return "output", "reference"

    @property
    def stored_model_id(self) -> int | None:
        return self.model_id

    @property
    def is_measure(self) -> bool:
        return True

    def check(self) -> None:
        if (self.scale.low, self.scale.high) != (0, 1):
            raise AssayError("invalid_range", msg("A cosine is scored from 0 to 1, so it takes no range."))

    def scorer(self, tools: ScorerTools) -> KindScorer:
        return MeaningScorer(self, tools.chat)

    def estimated_tokens(self, subject: Subject, mapping: Mapping[str, Source]) -> tuple[int, int]:
        try:
            return sum(map(rough_tokens, _texts(Values(subject, mapping)))), 0
        except NotApplicable:
            return 0, 0

    def usual_name(self) -> tuple[Message, Message | str]:
        return msg("Similar meaning"), ""

    def details(self) -> list[tuple[Message, str]]:
        return []


class MeaningScorer(KindScorer):
    def __init__(self, spec: Meaning, client: ChatClient | None) -> None:
        self._scale, self._embedder = spec.scale, Embedder(client) if client else None

    def calls_needed(self, values: Values, stored: StoredCalls) -> int:
        return int(not stored.replies(asked := _asked(_texts(values))) and stored.is_new(asked))

    async def score(self, values: Values, paid: PaidCalls | None) -> Score:
        if not (texts := _texts(values))[0].strip():
            return self._scale.score(0, reason=msg("The output is empty."))
        asked, call = _asked(texts), partial(self._cosine, texts)
        if paid:
            async with paid.alone(asked):
                reply = next(iter(paid.replies(asked)), None) or await paid.make(asked, call)
        else:
            reply = await call()
        cosine, used = float(reply.text), {"tokens_in": reply.tokens_in, "tokens_out": reply.tokens_out}
        reason = msg("Cosine: {cosine}.", cosine=f"{cosine:.3f}")
        return self._scale.score(min(max(cosine, 0), 1), reason=reason, detail={"replies": [reply.text]}, **used)

    async def _cosine(self, texts: Sequence[str]) -> Reply:
        """Return the best cosine as a reply, which is stored in place of the vectors."""
        if self._embedder is None:
            raise no_embedding_model()
        (output, *references), tokens, calls = await self._embedder.vectors(texts)
        best = max(_cosine(output, reference) for reference in references)
        return Reply(f"{best:.9f}", None, "stop", tokens, None if tokens is None else 0, tokens, calls)


def no_embedding_model() -> AssayError:
    return AssayError("model_required", msg("Choose an embedding model. A new one needs “Save model” first."))


def _texts(values: Values) -> list[str]:
    reference = values.needed_text("reference")
    return [values.text("output"), *(accepted_answers.listed(reference) or [reference])]


def _asked(texts: Sequence[str]) -> dict[str, Any]:
    return {"cosine": list(texts)}


def _cosine(first: Sequence[float], second: Sequence[float]) -> float:
    lengths = math.hypot(*first) * math.hypot(*second)
    if len(first) != len(second) or not 0 < lengths < math.inf:
        raise CallError(Fault.reply, msg("The model gave an empty vector. Is it an embedding model?"))
    return sum(a * b for a, b in zip(first, second, strict=True)) / lengths
