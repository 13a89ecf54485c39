from dataclasses import replace
from functools import partial

from aiohttp import web
from aiohttp.test_utils import TestServer

from core import agents, loop
from core.answers import EarlierTurn, Question
from core.llm import Access
from tests.core.agents.services import KEY, SERVICES

QUERIES = ('退货吗？"a" \\ \n{{secret}}', "然后呢", "谢谢")


async def talk(settings, queries, inputs=None):
    connection, keys = agents.from_task_file(settings)
    history, answers = [], []
    async with agents.AgentClient(connection, Access({"secret": KEY} | keys)) as client:
        for query in queries:
            session = answers[-1].server_session if answers else None
            answers.append(await client.ask(Question(query, tuple(history), "ours", session, inputs or {})))
            history.append(EarlierTurn(query, answers[-1].output))
    return answers


def converse(handler, settings, queries=("hi",), inputs=None, path=""):
    """The answers of one conversation with a server that runs on the client's own loop."""

    async def serve():
        app = web.Application()
        app.router.add_route("*", "/{path:.*}", handler)
        async with TestServer(app) as server:
            return await talk({"url": f"http://127.0.0.1:{server.port}{path}"} | settings, queries, inputs)

    return loop.run(serve())


def run(name, stream=True, queries=QUERIES, reply=None, **changes):
    """A conversation with a preset's test server: the server, and the answers."""
    service = replace(SERVICES[name], turns=[], **changes)
    settings = {"preset": name, "stream": stream, "retries": 0} | service.settings
    return service, converse(partial(service.handle, reply=reply), settings, queries, {"city": "上海"}, service.base)


def read(name, *replies, **settings):
    """What a preset makes of a reply, which is a stream if it is text. Each retry gets the next one."""
    waiting = list(replies)

    async def handle(request):
        if request.method == "GET":
            return web.Response(status=404)
        reply = waiting.pop(0)
        if isinstance(reply, str):
            return web.Response(text=reply, content_type="text/event-stream")
        return reply if isinstance(reply, web.Response) else web.json_response(reply)

    usual = {"preset": name, "stream": isinstance(replies[-1], str), "retries": len(replies) - 1}
    if agents.PRESETS[name].streaming == "always":
        del usual["stream"]
    own = {"body": {"q": "{{query}}"}} if name == "http" else SERVICES[name].settings
    [answer] = converse(handle, usual | own | settings)
    assert not waiting
    return answer
