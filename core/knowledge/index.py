"""Ranking passages against a query, with scores from 0 to 1."""

import logging
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from core.knowledge.passages import DocumentPassage
from core.knowledge.words import terms

K1 = 1.2


@dataclass(frozen=True)
class Hit:
    passage: DocumentPassage
    score: float


class Index:
    def __init__(self, passages: Sequence[DocumentPassage]) -> None:
        import bm25s

        # It sets its own logger to DEBUG.
        logging.getLogger("bm25s").setLevel(logging.WARNING)
        self.passages = passages
        corpus = [terms(passage.headed) for passage in passages]
        self._holding = Counter(term for words in corpus for term in set(words))
        self._bm25 = bm25s.BM25(k1=K1, method="lucene")
        if self._holding:
            self._bm25.index(corpus, show_progress=False)

    def scores(self, query: str) -> list[float]:
        """Score each passage by unbounded BM25, relative to an average passage that has each query word once.

        Unlike a share of the best hit, that leaves the best of several poor matches with a poor score.
        """
        asked = list(dict.fromkeys(terms(query)))
        if not (known := [term for term in asked if term in self._holding]):
            return [0.0] * len(self.passages)
        full = sum(map(self._rarity, asked)) / (1 + K1)
        return [math.tanh(1.5 * score / full) for score in self._bm25.get_scores(known).tolist()]

    def search(self, query: str, limit: int, cosines: Sequence[float] | None = None) -> list[Hit]:
        """Return the best hits. Given each passage's cosine similarity to the query, average it with the score."""
        scores = self.scores(query)
        if cosines is not None:
            scores = [(score + min(max(cosine, 0), 1)) / 2 for score, cosine in zip(scores, cosines, strict=True)]
        best = sorted(range(len(scores)), key=scores.__getitem__, reverse=True)[:limit]
        return [Hit(self.passages[number], scores[number]) for number in best if scores[number] > 0]

    def _rarity(self, term: str) -> float:
        holding = max(self._holding[term], 1)
        return math.log(1 + (len(self.passages) - holding + 0.5) / (holding + 0.5))
