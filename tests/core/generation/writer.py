"""A loopback model that follows the prompts, and ways to generate with it."""

import json
import re
from itertools import count

from aiohttp import web

from core import generation, llm, sets
from tests.support.servers import last_message

SCENARIO = "Riders ask a bike service's assistant for help."


def is_planning(body):
    return '{"topics"' in last_message(body)


class Writer:
    """`change(cases, prompt)` may spoil a batch, by giving other cases, or the reply itself."""

    def __init__(self, change=lambda cases, prompt: cases, topics=("deposit", "refund", "battery")):
        self.change, self.topics, self.numbers = change, topics, count(1)

    def __call__(self, body):
        if is_planning(body):
            return json.dumps({"topics": [{"topic": topic, "search": topic} for topic in self.topics]})
        prompt = last_message(body)
        wanted = int(re.search(r"(?:number of cases: |数量：)(\d+)", prompt)[1])
        cases = self.change([self._case(prompt, number) for number in range(wanted)], prompt)
        return json.dumps({"cases": cases}, ensure_ascii=False) if isinstance(cases, list) else cases

    def _case(self, prompt, number):
        form = prompt.splitlines()[-1]
        kind = re.search(r'"kind": "(\w+)"', form)[1]
        passages = re.findall(r"<passage [^\n]*\n(.*?)\n</passage>", prompt, re.DOTALL)
        quotation = passages[number % len(passages)].splitlines()[-1] if passages else ""

        def turn():
            query = ("第{}个问题是什么？" if "数量" in prompt else "What about point {}?").format(next(self.numbers))
            reference = "That is not known." if kind == "unanswerable" else quotation or "It depends."
            return {"query": query, "reference": reference, "quotation": quotation}

        if '"outcome"' in form:
            n = next(self.numbers)
            brief = {
                "person": "You are Mia Chen.",
                "goal": f"You want {n} days more.",
                "facts": ["Your booking is R1042."],
            }
            return brief | {"outcome": "The assistant extends R1042.", "quotation": quotation, "kind": kind}
        if '"turns"' in form:
            return {"turns": [turn(), turn()], "kind": kind}
        if '"steps"' in form:
            tools = re.search(r"<topics>\n(.*?)\n</topics>", prompt, re.DOTALL)[1].splitlines()
            steps = [{"tool": tools[number % len(tools)][2:], "action": "the ride_id"}, {"action": "Tell the rider"}]
            return {"query": turn()["query"], "steps": steps, "kind": kind}
        return turn() | {"kind": kind} | ({"checklist": ["Says so", "Is kind"]} if '"checklist"' in form else {})


def running_out(writer, calls):
    """A reply function whose quota lasts for `calls` replies. Add to its `left` to top it up."""

    def reply(body):
        if reply.left <= 0:
            return web.json_response({"error": "insufficient_quota"}, status=429)
        reply.left -= 1
        reply.paid.append(last_message(body))
        return writer(body)

    reply.left, reply.paid = calls, []
    return reply


def model_at(server):
    return llm.save_model(f"writer {len(llm.models())}", llm.Endpoint(url=server.url, model="writer")).id


def begin(server, documents=(), **fields):
    request = {"scenario": SCENARIO, "count": 10, "name": "Bikes", "model_id": model_at(server)} | fields
    return generation.start(generation.GenerationRequest(**request), documents)


def generate(server, documents=(), **fields):
    return generation.wait(begin(server, documents, **fields))


def written(set_id):
    return generation.to_review(set_id, "all", limit=500)


def queries(set_id):
    return [case.query for case in sets.cases(set_id, limit=500).cases]
