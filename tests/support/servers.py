"""Real HTTP servers on loopback."""

import asyncio
import inspect
import socket
import threading

from aiohttp import web


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


class Loopback:
    """Gives every request to one handler, on a loop and thread of its own."""

    def __init__(self, handler, port=0):
        self._loop = asyncio.new_event_loop()
        threading.Thread(target=self._loop.run_forever, daemon=True).start()
        app = web.Application(client_max_size=2**28)
        app.router.add_route("*", "/{path:.*}", handler)
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.1)
        self._call(self._runner.setup())
        self._call(web.TCPSite(self._runner, "127.0.0.1", port, backlog=1024).start())
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"

    def close(self):
        self._call(self._runner.cleanup())
        self._loop.call_soon_threadsafe(self._loop.stop)

    def _call(self, work):
        return asyncio.run_coroutine_threadsafe(work, self._loop).result()


class ChatServer:
    """Chat completions. `reply(body)`, plain or async, gives the text, or a whole aiohttp response.

    It answers in one piece even when asked to stream, as some real servers do.
    """

    def __init__(self, reply, delay=0.0, key=None):
        self.reply, self.delay, self.key = reply, delay, key
        self.requests = []
        self.in_flight = self.most_in_flight = 0

    async def handle(self, request):
        if self.key and request.headers.get("Authorization") != f"Bearer {self.key}":
            return web.json_response({"error": {"message": "Incorrect API key"}}, status=401)
        body = await request.json()
        self.requests.append(body)
        self.in_flight += 1
        self.most_in_flight = max(self.most_in_flight, self.in_flight)
        try:
            # With no delay, `reply` must find its own request last in `requests`. Even a sleep of 0 lets others in.
            if self.delay:
                await asyncio.sleep(self.delay)
            text = self.reply(body)
            text = await text if inspect.isawaitable(text) else text
        finally:
            self.in_flight -= 1
        if isinstance(text, web.StreamResponse):
            return text
        choice = {"index": 0, "finish_reason": "stop", "message": {"role": "assistant", "content": text}}
        usage = {"prompt_tokens": 10, "completion_tokens": 5, "total_tokens": 15}
        head = {"id": "chatcmpl-test", "object": "chat.completion", "created": 0, "model": "test"}
        return web.json_response(head | {"choices": [choice], "usage": usage})


def last_message(body):
    return body["messages"][-1]["content"]
