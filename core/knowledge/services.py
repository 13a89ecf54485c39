"""Searching a knowledge base that Dify or RAGFlow holds."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import quote

from yarl import URL

from core.knowledge.index import Hit
from core.knowledge.passages import DocumentPassage
from core.llm import MAIN_KEY, Access, CallError
from core.llm.exchange import Request, Response
from core.llm.faults import fault_of
from core.llm.frames import parsed
from core.llm.transport import Transport
from core.store.columns import clean
from core.text import json_text
from core.translations import msg

SECONDS = 30
DIFY_QUERY_CHARACTERS = 250


@dataclass(frozen=True)
class KnowledgeService:
    name: str
    example_url: str
    #: The path under the server's root, and the body, for a dataset, a query and a number of hits.
    ask: Callable[[str, str, int], tuple[str, dict[str, Any]]]
    #: Each hit's document, text and score.
    read: Callable[[Any], list[tuple[str | None, str, Any]]]
    #: The seconds to keep between searches once it has said that they come too fast.
    pace: float = 0


def _ask_dify(dataset: str, query: str, limit: int) -> tuple[str, dict[str, Any]]:
    # The dataset's own retrieval settings apply: a search method given here may be one that it isn't indexed for.
    return f"/v1/datasets/{quote(dataset, safe='')}/retrieve", {"query": query[:DIFY_QUERY_CHARACTERS]}


def _read_dify(reply: Any) -> list[tuple[str | None, str, Any]]:
    hits = []
    for record in reply["records"]:
        segment = record["segment"]
        text = "\n".join(filter(None, [segment["content"], segment.get("answer")]))
        hits.append(((segment.get("document") or {}).get("name"), text, record.get("score")))
    return hits


def _ask_ragflow(dataset: str, query: str, limit: int) -> tuple[str, dict[str, Any]]:
    return "/api/v1/retrieval", {"question": query, "dataset_ids": [dataset], "page_size": limit}


def _read_ragflow(reply: Any) -> list[tuple[str | None, str, Any]]:
    if reply["code"] != 0:
        raise ValueError
    return [(hit.get("document_keyword"), hit["content"], hit.get("similarity")) for hit in reply["data"]["chunks"]]


SERVICES = {
    # Dify Cloud's free plan allows ten searches a minute. Retries stay below that, in case refused ones count too.
    "dify": KnowledgeService("Dify", "https://api.dify.ai/v1", _ask_dify, _read_dify, pace=7),
    "ragflow": KnowledgeService("RAGFlow", "http://localhost:9380", _ask_ragflow, _read_ragflow),
}


async def retrieve(
    service: KnowledgeService, url: str, dataset: str, access: Access, query: str, limit: int
) -> list[Hit]:
    path, body = service.ask(dataset, query, limit)
    base = URL(url)
    # People paste the address with or without the part that the service's own docs show.
    root = base.raw_path.rstrip("/").removesuffix("/api/v1" if path.startswith("/api") else "/v1")
    headers = {"Content-Type": "application/json", "Authorization": f"Bearer {access.keys.get(MAIN_KEY, '')}"}

    async def read(response: Response) -> list[Hit]:
        said = await response.text()
        try:
            return [
                Hit(
                    DocumentPassage(clean(str(name or service.name)), "", clean(response.masked(text).strip())),
                    _share(score),
                )
                for name, text, score in service.read(parsed(said))
                if text.strip()
            ]
        except (AttributeError, KeyError, TypeError, ValueError):
            strange = msg("{service} gave no passages. The reply: {said}", service=service.name, said=response.quoted())
            raise CallError(fault_of(200, said), strange) from None

    transport = Transport(url, access, timeout=SECONDS, retries=1, pace=service.pace)
    try:
        request = Request("POST", base.with_path(root + path, encoded=True), headers, json_text(body))
        hits = await transport.call(request, read)
    finally:
        await transport.close()
    return sorted(hits, key=lambda hit: hit.score, reverse=True)[:limit]


def _share(score: Any) -> float:
    number = float(score or 0)
    return min(max(number, 0), 1) if math.isfinite(number) else 0
