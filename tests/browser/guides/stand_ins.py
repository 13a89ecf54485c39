"""The agent and the model of the guides' walks. They go by the example's data, and no model is called."""

import json
import re

import yaml
from aiohttp import web

from core.sample import faq_agent
from core.settings import ROOT
from tests.core.generation.writer import is_planning
from tests.support.scenarios import tagged
from tests.support.servers import last_message

CASES = yaml.safe_load((ROOT / "core/sample/faq_cases.yaml").read_bytes())
#: A judge whose prompt has this knows the shop's present policies.
POLICIES = "<policies/>"
#: What the simulated user says, by the words that mark its brief.
LINES = {
    "T102": ("I'd like to cancel order T102.", "Yes, please."),
    "Park Road": ("Please send T101 to 18 Park Road.", "Yes."),
    "T103": ("Can you cancel T103?", "Never mind, then."),
    "T101": ("Can I still cancel T101?", "No, I was only asking."),
    "T202": ("我想取消订单 T202。", "确认，取消吧。"),
    "滨河路": ("订单 T201 请改寄到 滨河路 8 号。", "确认。"),
    "T203": ("帮我取消 T203。", "那算了。"),
    "T201": ("T201 还能取消吗？", "不要，我只是问问。"),
}


class Bot:
    """The example's FAQ agent, behind a service that takes a question alone."""

    def __init__(self, serve, version=1):
        self.version, self.url = version, serve(self._ask) + "/ask"

    async def _ask(self, request):
        return web.json_response(faq_agent.reply(self.version, [{"content": (await request.json())["question"]}]))


def facts(question):
    return next(re.split("; |；", case[4]) for case in CASES if question.endswith(case[2]))


def is_right(question, answer):
    return all(fact.lower() in answer.lower() for fact in facts(question))


def logged_questions(reader):
    for line in reader.file("week.jsonl").read_bytes().splitlines():
        query = json.loads(line)["messages"][0]["content"]
        yield {"query": query, "reference": next(case[3] for case in CASES if query.endswith(case[2]))}


class Model:
    """Replies for a ChatServer that judges, plays the user and writes cases, in one language."""

    def __init__(self, reader):
        self.either = reader.either
        self.unwritten = [case for case in CASES if case[2].isascii() == (reader.language == "en")]

    def __call__(self, body):
        prompt = last_message(body)
        if is_planning(body):
            topics = self.either(["Returns", "Shipping", "Orders", "Tea"], ["退货", "配送", "订单", "茶叶"])
            reply = {"topics": [{"topic": topic, "search": topic} for topic in topics]}
        elif '"kind"' in prompt:
            reply = {"cases": self._cases(prompt)}
        elif "<brief>" in prompt:
            reply = self._message(body)
        elif '"claims"' in prompt:
            claims = re.split(r"(?<=\.) |(?<=。)(?!$)", tagged(body, "answer"))
            reply = {"claims": [{"claim": each, "quote": each, "supported": True} for each in claims]}
        else:
            reply = self._score(body, prompt)
        return json.dumps(reply, ensure_ascii=False)

    def _score(self, body, prompt):
        question, answer = tagged(body, "question"), tagged(body, "answer")
        if "<reference>" in prompt or "<item>" in prompt or POLICIES in prompt:
            good = is_right(question, answer)
            reasons = self.either(("It differs from", "It agrees with"), ("与参考答案不一致。", "与参考答案一致。"))
            return {"reason": reasons[good] + self.either(" the reference.", ""), "score": int(good)}
        # With no reference, it can't tell that an answer is out of date.
        latest = faq_agent.reply(2, [{"content": question}])
        good = bool(latest["passages"]) and is_right(question, latest["passages"][0]["text"])
        reasons = self.either(("It is beside the point.", "It answers the question."), ("答非所问。", "回应了问题。"))
        return {"reason": reasons[good], "score": int(good)}

    def _message(self, body):
        lines = next(lines for mark, lines in LINES.items() if mark in tagged(body, "brief"))
        said = sum(line in tagged(body, "conversation") for line in lines)
        return {"message": lines[said], "done": said + 1 == len(lines)}

    def _cases(self, prompt):
        wanted = int(re.search(r"(?:number of cases: |数量：)(\d+)", prompt)[1])
        form = prompt.splitlines()[-1]
        kind = re.search(r'"kind": "(\w+)"', form)[1]
        lines = "\n".join(re.findall(r"<passage [^\n]*\n(.*?)\n</passage>", prompt, re.DOTALL)).splitlines()
        turns, in_turns = [], '"turns"' in form
        for case in list(self.unwritten):
            session, category, query, reference, _facts = case
            quotation = next((line for line in lines if is_right(query, line)), "")
            fits = category == "outside" if kind == "unanswerable" else quotation
            if fits and bool(session) == in_turns and len(turns) < wanted * (1 + in_turns):
                self.unwritten.remove(case)
                more = {"checklist": [reference]} if '"checklist"' in form else {}
                turns.append({"query": query, "reference": reference, "quotation": quotation, "kind": kind} | more)
        return [{"turns": turns, "kind": kind}] if in_turns else turns
