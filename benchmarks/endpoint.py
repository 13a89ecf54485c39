"""A chat endpoint for benchmarks, in a process of its own. `/<role>/<milliseconds>/v1` answers after that long.

The role `limited` takes ten calls at once, and `streamer` then sends 600 frames.
"""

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
REPLIES = {"user": json.dumps({"message": "And what if I have opened the box?", "done": False})}

AT_ONCE, FRAMES, FRAME_SECONDS = 10, 600, 0.005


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
    """For each role since the last look: its calls, the most at once, and the times of the first and the last.

    `seconds` is the sum of the calls' times by the server's own clock, and `to_first` that of their first frames'.
    """
    with urllib.request.urlopen(f"{url}/seen") as reply:
        return dict(json.load(reply))


async def _stream(request: web.Request) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    choice = {"index": 0, "delta": {"content": "word "}, "finish_reason": None}
    chunk = {"id": "1", "object": "chat.completion.chunk", "created": 1, "model": "streamer", "choices": [choice]}
    frame = f"data: {json.dumps(chunk)}\n\n".encode()
    for _ in range(FRAMES):
        await response.write(frame)
        await asyncio.sleep(FRAME_SECONDS)
    await response.write_eof(b"data: [DONE]\n\n")
    return response


def _serve(listener: socket.socket) -> None:
    roles: dict[str, dict[str, float]] = {}

    async def chat(request: web.Request) -> web.StreamResponse:
        name, began = request.match_info["role"], time.time()
        role = roles.setdefault(name, {"calls": 0, "open": 0, "most": 0, "seconds": 0, "to_first": 0, "first": began})
        if name == "limited" and role["open"] >= AT_ONCE:
            return web.Response(status=429, headers={"Retry-After": "1"})
        role.update(calls=role["calls"] + 1, open=role["open"] + 1, last_began=time.time())
        role["most"] = max(role["most"], role["open"])
        body = await request.json()
        await asyncio.sleep(int(request.match_info["milliseconds"]) / 1000)
        role["to_first"] += time.time() - began
        stream = await _stream(request) if name == "streamer" else None
        role.update(open=role["open"] - 1, last=time.time(), seconds=role["seconds"] + time.time() - began)
        if stream is not None:
            return stream
        message: dict[str, Any] = {
            "role": "assistant",
            "content": GRADE if "judge" in name else REPLIES.get(name, ANSWER),
        }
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
