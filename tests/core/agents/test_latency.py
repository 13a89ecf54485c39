"""An answer knows when its latency may be our own delay."""

import asyncio
import time

import pytest
from aiohttp import web

from tests.core.agents.asking import converse
from tests.core.agents.services import delta, sse

STALL_MS = 800
#: Too long to be read in one round of the loop.
TEXT = "yes" * 200_000


def hold_up(*rounds_ms):
    """Block the loop's next rounds, each for so long."""
    if rounds_ms:
        running = asyncio.get_running_loop()
        running.call_soon(time.sleep, rounds_ms[0] / 1000)
        running.call_soon(hold_up, *rounds_ms[1:])


def ask(before_replying, stream):
    async def handle(request):
        await asyncio.sleep(0.05)
        await before_replying()
        if stream:
            return web.Response(text=sse(delta(content=TEXT), "[DONE]"), content_type="text/event-stream")
        return web.json_response({"choices": [{"message": {"content": TEXT}}]})

    [answer] = converse(handle, {"preset": "openai-chat", "model": "m", "stream": stream})
    assert answer.output == TEXT and answer.latency_ms > STALL_MS
    return answer


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize("slow_rounds", [0, 8])
def test_a_reply_that_waited_through_a_stall_is_in_doubt_however_slowly_the_loop_wakes(stream, slow_rounds):
    async def stall():
        hold_up(STALL_MS, *[15] * slow_rounds)

    assert (ask(stall, stream).doubt_ms or 0) > STALL_MS * 0.9


def test_a_stall_that_ended_long_before_the_reply_is_not_held_against_it():
    async def stall_and_think():
        hold_up(STALL_MS)
        await asyncio.sleep(STALL_MS / 1000 + 0.5)

    assert (ask(stall_and_think, stream=False).doubt_ms or 0) < STALL_MS * 0.9
