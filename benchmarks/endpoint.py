"""A chat endpoint for benchmarks, in a process of its own. `/<role>/<milliseconds>/v1` answers after that long."""

import asyncio
import json
import socket
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager
from multiprocessing import get_context
from typing import Any

from aiohttp import web

ANSWER = "You can return it within 30 days of delivery, and we pay the postage. " * 3
GRADE = json.dumps({"reason": "It states the same facts as the reference.", "pass": True, "score": 1})
REPLIES = {"agent": ANSWER, "user": json.dumps({"message": "And what if I have opened the box?", "done": False})}


@contextmanager
def running() -> Iterator[str]:
    with socket.create_server(("127.0.0.1", 0), backlog=1024) as listener:
        process = get_context("spawn").Process(target=_serve, args=(listener,), daemon=True)
        process.start()
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            process.kill()


def seen(url: str) -> dict[str, dict[str, float]]:
    """For each role since the last look: its calls, the most at once, and the times of the first and the last."""
    with urllib.request.urlopen(f"{url}/seen") as reply:
        return dict(json.load(reply))


def _serve(listener: socket.socket) -> None:
    roles: dict[str, dict[str, float]] = {}

    async def chat(request: web.Request) -> web.Response:
        name = request.match_info["role"]
        role = roles.setdefault(name, {"calls": 0, "open": 0, "most": 0, "first": time.time()})
        role.update(calls=role["calls"] + 1, open=role["open"] + 1, last_began=time.time())
        role["most"] = max(role["most"], role["open"])
        body = await request.json()
        await asyncio.sleep(int(request.match_info["milliseconds"]) / 1000)
        role.update(open=role["open"] - 1, last=time.time())
        message: dict[str, Any] = {"role": "assistant", "content": REPLIES.get(name, GRADE)}
        if tools := body.get("tools"):
            call = {"name": tools[0]["function"]["name"], "arguments": GRADE}
            message |= {"content": None, "tool_calls": [{"id": "1", "type": "function", "function": call}]}
        choice = {"index": 0, "finish_reason": "stop", "message": message}
        usage = {"prompt_tokens": 20, "completion_tokens": 50, "total_tokens": 70}
        reply = {
            "id": "1",
            "object": "chat.completion",
            "created": 1,
            "model": name,
            "choices": [choice],
            "usage": usage,
        }
        return web.json_response(reply)

    async def report(_request: web.Request) -> web.Response:
        response = web.json_response(roles)
        roles.clear()
        return response

    app = web.Application()
    app.router.add_post("/{role}/{milliseconds}/v1/chat/completions", chat)
    app.router.add_get("/seen", report)
    web.run_app(app, sock=listener, print=None, access_log=None, backlog=1024)
