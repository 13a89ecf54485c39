"""An agent with state and hooks, and a model that plays the user from its brief."""

import asyncio
import json
import re

from aiohttp import web

from tests.support.servers import last_message


class Shop:
    """Each thread has order 7, open. "cancel" asks back, and "yes" then cancels it, once. Other words are echoed.

    Without a setup hook, all conversations share the thread "shared". `broken` holds the parts that answer 500.
    """

    def __init__(self, serve, delay=0.0):
        self.delay, self.broken, self.log = delay, set(), []
        self.threads, self.most_threads = {}, 0
        self.url = serve(self.handle)

    def agent(self, name="shop", hooks=("setup", "state", "teardown"), **more):
        """A variant."""
        thread = f"{self.url}/threads/{'{{thread}}' if 'setup' in hooks else 'shared'}"
        requests = {
            "setup": {"url": f"{self.url}/threads", "body": {"sid": "{{session}}"}, "output": {"thread": "$.id"}},
            "state": {"url": f"{thread}/state", "method": "GET"},
            "teardown": {"url": thread, "method": "DELETE"},
        }
        agent = {
            "url": f"{thread}/ask",
            "body": {"q": "{{query}}", "version": name},
            "output": {"answer": "$.text", "tool_calls": "$.calls", "tokens": "$.tokens"},
            "retries": 0,
        }
        return {"name": name, "agent": agent | {hook: requests[hook] for hook in hooks} | more}

    def count(self, part):
        return sum(entry[0] == part for entry in self.log)

    async def handle(self, request):
        _, _, *path = request.path.split("/")
        part = "setup" if not path else "teardown" if request.method == "DELETE" else path[-1]
        body = await request.json() if request.can_read_body else {}
        self.log.append((part, body.get("q")))
        await asyncio.sleep(self.delay)
        if part in self.broken or body.get("q") in self.broken:
            return web.Response(status=500, text=f"{part} is broken")
        if part == "teardown":
            self.threads.pop(path[0], None)
            return web.Response(status=204)
        name = path[0] if path else f"t-{body['sid']}"
        thread = self.threads.setdefault(name, {"order": "open"})
        self.most_threads = max(self.most_threads, len(self.threads))
        if part == "ask":
            return web.json_response(self.answer(thread, body["q"]) | {"tokens": 20})
        return web.json_response({"id": name} if part == "setup" else thread)

    def answer(self, thread, query):
        if query == "cancel":
            return {"text": "Shall I cancel order 7?", "calls": [{"name": "find_order", "arguments": {"id": 7}}]}
        if query == "yes" and thread["order"] == "open":
            thread["order"] = "cancelled"
            call = {"name": "cancel_order", "arguments": {"id": 7}, "result": "refund of 30 booked"}
            return {"text": "It is cancelled.", "calls": [call]}
        return {"text": "It can't be cancelled." if query == "yes" else f"You said: {query}", "calls": []}


def tagged(body, tag):
    return re.search(rf"<{tag}(?:-\w+)?>\n(.*?)\n</{tag}(?:-\w+)?>\n", last_message(body), re.DOTALL)[1]


def is_check(body):
    return "left_early" in last_message(body)


def play(body):
    """Replies for a ChatServer. The brief "Ann: cancel | yes" says those two things, the second as its last.

    A check finds that a user whose last message is "bye" left early.
    """
    said = re.findall(r"^\[\d+\] (?:User: |用户：)(.*)$", tagged(body, "conversation"), re.MULTILINE)
    if is_check(body):
        mistake = "left_early" if said[-1] == "bye" else "none"
        return json.dumps({"reason": "It read the brief.", "mistake": mistake, "turn": len(said), "quote": said[-1]})
    lines = [line.strip() for line in re.split("[:：]", tagged(body, "brief"), maxsplit=1)[-1].split("|")]
    return json.dumps({"message": lines[len(said)], "done": len(said) + 1 == len(lines)})


def user(server, **more):
    """The task file's `user`, played by a ChatServer."""
    return {"model": {"url": server.url, "model": "player"}, **more}


def briefs(count, says="cancel | yes"):
    return [{"query": f"Person {number}: {says}", "reference": "Order 7 ends cancelled."} for number in range(count)]


def scripts(count, *turns):
    return [{"session_id": f"s{number}", "query": query} for number in range(count) for query in turns]


#: Passes a conversation in which the order was found and cancelled.
CANCELLED = {
    "name": "cancelled",
    "scope": "conversation",
    "rules": [{"op": "tool_calls", "value": "find_order, cancel_order"}],
}
