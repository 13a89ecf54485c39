"""A small FAQ agent that answers with the entry whose topic best matches the question.

Version 1 has some outdated answers, forgets the conversation and never admits to not knowing. Version 2 mends those,
but keeps only an answer's first sentence, which loses facts: the regression that the example's report finds.
"""

import re
from functools import cache
from pathlib import Path
from typing import Any

import yaml
from aiohttp import web

_HAN = re.compile(r"[\u4e00-\u9fff]+")
_SENTENCE_END = re.compile(r"(?<=\.) |(?<=。)")
#: How much the turns before count, beside the question itself.
MEMORY = 0.4


def application() -> web.Application:
    app = web.Application()
    app.router.add_post("/v{version:[12]}/ask", _ask)
    return app


def reply(version: int, messages: list[dict[str, str]]) -> dict[str, Any]:
    question = messages[-1]["content"]
    asked = _terms(question)
    earlier = _terms(" ".join(message["content"] for message in messages[:-1])) if version > 1 else set()

    def match(entry: dict[str, str]) -> float:
        topic = _terms(entry["topic"])
        direct = len(topic & asked)
        return (direct + MEMORY * min(2, len(topic & earlier - asked))) / len(topic) ** 0.1 if direct else 0

    chinese = bool(_HAN.search(question))
    best = max((entry for entry in _entries() if bool(_HAN.search(entry["topic"])) == chinese), key=match)
    if version == 1:
        answer = passage = best.get("before", best["answer"])
    elif match(best):
        passage = best["answer"]
        answer = _SENTENCE_END.split(passage)[0]
    else:
        return {"answer": "抱歉，这个问题我不清楚。" if chinese else "Sorry, I don't know.", "passages": []}
    return {"answer": answer, "passages": [{"text": passage, "source": "FAQ"}]}


async def _ask(request: web.Request) -> web.Response:
    try:
        return web.json_response(reply(int(request.match_info["version"]), (await request.json())["messages"]))
    except (ValueError, LookupError, TypeError):
        return web.json_response({"error": 'Send {"messages": [{"content": "..."}]}.'}, status=400)


@cache
def _entries() -> list[dict[str, str]]:
    return list(yaml.safe_load(Path(__file__).with_name("faq.yaml").read_bytes()))


def _terms(text: str) -> set[str]:
    """Split a text into English words and pairs of Chinese characters."""
    pairs = {run[start : start + 2] for run in _HAN.findall(text) for start in range(len(run) - 1)}
    return pairs | set(re.findall(r"[a-z]+", text.lower()))
