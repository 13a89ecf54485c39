"""What cases are written from: topics, the passages found for them, and the agent's profile."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise, zip_longest
from typing import TypeVar

from pydantic import BaseModel

from core import agents, knowledge
from core.errors import AssayError
from core.generation.request import GenerationRequest, apportion
from core.knowledge import DocumentPassage
from core.translations import Message, msg

T = TypeVar("T")

#: A passage that matches no topic this well goes under its own heading.
LEAST_MATCH = 0.25


class CaseTopic(BaseModel, frozen=True):
    """What one case is about."""

    topic: str
    passage: DocumentPassage | None = None
    #: The topic is a tool, and the case tests that it is called.
    tool: bool = False


class Material(BaseModel, frozen=True):
    topics: list[str]
    #: A list for each document and knowledge base, in its own order.
    sources: list[list[CaseTopic]]
    profile: agents.Profile
    warnings: list[Message]

    @property
    def passages(self) -> list[CaseTopic]:
        return [subject for source in self.sources for subject in source]

    @property
    def abilities(self) -> list[CaseTopic]:
        """List tools, skills and sub-agents, one of each in turn, so that a few cases reach all three."""
        groups = (self.profile.tools, self.profile.skills, self.profile.sub_agents)
        mixed = [ability for row in zip_longest(*groups) for ability in row if ability]
        return [CaseTopic(topic=ability.name, tool=ability in self.profile.tools) for ability in mixed]

    def spread(self, count: int, used: frozenset[DocumentPassage] = frozenset()) -> list[CaseTopic]:
        """Pick subjects from every source, each from its start to its end. Used passages come last."""
        sources = [[subject for subject in source if subject.passage not in used] for source in self.sources]
        if sum(map(len, sources)) < count:
            sources = self.sources
        if not (sources := [source for source in sources if source]):
            return evenly([CaseTopic(topic=topic) for topic in self.topics], count)
        if count <= len(sources):
            return [source[len(source) // 2] for source in evenly(sources, count)]
        shares = apportion(count - len(sources), [len(source) for source in sources])
        return [subject for source, share in zip(sources, shares, strict=True) for subject in evenly(source, share + 1)]


def evenly(items: Sequence[T], count: int) -> list[T]:
    """Pick items from the first to the last, in equal steps. With too few items, each is repeated."""
    if count == 1:
        return [items[len(items) // 2]]
    if count > len(items):
        return [items[step * len(items) // count] for step in range(count)]
    return [items[round(step * (len(items) - 1) / (count - 1))] for step in range(count)]


def gather(
    request: GenerationRequest,
    topics: dict[str, str],
    documents: Sequence[knowledge.Document],
    profile: agents.Profile,
    tell: Callable[[float], None],
) -> Material:
    """Find passages for `topics`, each with its search query. A failing knowledge base is left out, with a warning."""
    warnings: list[Message] = []
    sources = [_labelled(document, topics, request.count) for document in documents]
    each = min(math.ceil(request.count / len(topics)) + 1, 50)
    for number, base_id in enumerate(request.knowledge_ids):
        name, hits = str(base_id), list[tuple[str, knowledge.Hit]]()
        try:
            name = knowledge.get(base_id).name
            for done, (topic, query) in enumerate(topics.items()):
                tell((number + done / len(topics)) / len(request.knowledge_ids))
                found = knowledge.search(base_id, query, each)
                hits += [(topic, hit) for hit in found.hits]
                warnings += [found.warning] if found.warning and found.warning not in warnings else []
        except AssayError as error:
            warnings.append(
                msg(
                    "Searching “{name}” failed, so cases were written without it. {problem}",
                    name=name,
                    problem=error.message,
                )
            )
            continue
        if not hits:
            warnings.append(msg("Nothing in “{name}” matches the topics, so cases were written without it.", name=name))
        sources.append(_retrieved(hits))
    return Material(topics=list(topics), sources=sources, profile=profile, warnings=warnings)


def _labelled(document: knowledge.Document, topics: dict[str, str], count: int) -> list[CaseTopic]:
    """Put a document's passages under topics. Of a long one, keep the best match in each stretch, and the last."""
    passages = document.passages
    index = knowledge.Index(passages)
    scores = {topic: index.scores(f"{topic} {query}") for topic, query in topics.items()}
    best = [max((scores[topic][number], topic) for topic in topics) for number in range(len(passages))]
    stretches = min(len(passages), 3 * count)
    edges = [step * len(passages) // stretches for step in range(stretches + 1)]
    chosen = [max(range(start, end), key=lambda number: best[number][0]) for start, end in pairwise(edges)]
    chosen[-1] = len(passages) - 1
    subjects = []
    for number in chosen:
        (score, topic), passage = best[number], passages[number]
        own = passage.heading.rpartition(" › ")[2] or document.name
        subjects.append(CaseTopic(topic=topic if score >= LEAST_MATCH else own, passage=passage))
    return subjects


def _retrieved(hits: list[tuple[str, knowledge.Hit]]) -> list[CaseTopic]:
    """List each passage once, under the topic that it matches best. A service's long passage is cut like any text."""
    best = {hit.passage: topic for topic, hit in sorted(hits, key=lambda pair: pair[1].score)}
    return [
        CaseTopic(topic=topic, passage=DocumentPassage(passage.document, passage.heading, part.text))
        for topic, passage in dict.fromkeys((topic, hit.passage) for topic, hit in hits if best[hit.passage] == topic)
        for part in knowledge.cut(passage.document, [passage.text])
    ]
