"""Test servers for channels. Each takes only what its service documents, and refuses as that service does."""

import base64
import hashlib
import hmac
import json
import time

from aiohttp import web

from core import channels

TOKEN, SECRET = "0a1b2c3d-token-4e5f", "SEC9f8e7d6c5b4a"
PATHS = {
    "feishu": f"/open-apis/bot/v2/hook/{TOKEN}",
    "dingtalk": f"/robot/send?access_token={TOKEN}",
    "wecom": f"/cgi-bin/webhook/send?key={TOKEN}",
    "slack": f"/services/T000/B000/{TOKEN}",
    "teams": f"/workflows/1/triggers/manual/paths/invoke?sp=%2Ftriggers%2Fmanual%2Frun&sig={TOKEN}",
    "webhook": f"/hook/{TOKEN}",
}


def _mac(key, text):
    return base64.b64encode(hmac.new(key.encode(), text.encode(), hashlib.sha256).digest()).decode()


class Service:
    """`texts` is what a reader would see, and `bodies` what was taken. While `refusing`, it takes nothing."""

    def __init__(self, serve, kind="wecom", secret=None):
        self.kind, self.secret, self.refusing = kind, secret, False
        self.texts, self.bodies, self.attempts = [], [], []
        self.url = serve(self._handle) + PATHS[kind]

    def channel(self, name="Team chat", **more):
        return channels.save(name, self.kind, url=self.url, secret=self.secret, **more)

    @property
    def events(self):
        return [body["event"] for body in self.bodies]

    async def _handle(self, request):
        self.attempts.append(request.headers.get("X-Assay-Delivery"))
        if request.method != "POST" or request.content_type != "application/json":
            return web.Response(status=400)
        if not request.raw_path.startswith(PATHS[self.kind]):
            return web.Response(status=404, text=f"No such hook: {request.raw_path}")
        body = json.loads((await request.read()).decode())
        text, reply = getattr(self, f"_{self.kind}")(request, body)
        if text is not None:
            self.texts.append(text)
            self.bodies.append(body)
        return reply if isinstance(reply, web.Response) else web.json_response(reply)

    def _feishu(self, request, body):
        if self.secret:
            fresh = abs(int(body.get("timestamp", 0)) - time.time()) < 3600
            if not fresh or body["sign"] != _mac(f"{body['timestamp']}\n{self.secret}", ""):
                return None, {"code": 19021, "msg": "sign match fail"}
        if self.refusing or body["msg_type"] != "text" or request.content_length > 20_000:
            return None, {"code": 9499, "msg": "Bad Request"}
        return body["content"]["text"], {"code": 0, "msg": "success", "data": {}}

    def _dingtalk(self, request, body):
        if self.secret:
            stamp = request.query.get("timestamp", "0")
            fresh = abs(int(stamp) / 1000 - time.time()) < 3600
            if not fresh or request.query["sign"] != _mac(self.secret, f"{stamp}\n{self.secret}"):
                return None, {"errcode": 310000, "errmsg": "sign not match"}
        if self.refusing or body["msgtype"] != "text" or "Assay" not in body["text"]["content"]:
            return None, {"errcode": 310000, "errmsg": "keywords not in content"}
        return body["text"]["content"], {"errcode": 0, "errmsg": "ok"}

    def _wecom(self, request, body):
        if self.refusing or body["msgtype"] != "text" or len(body["text"]["content"].encode()) > 2048:
            return None, {"errcode": 93000, "errmsg": f"invalid webhook url, key {request.query['key']}"}
        return body["text"]["content"], {"errcode": 0, "errmsg": "ok"}

    def _slack(self, request, body):
        parts = [block["text"] for block in body["blocks"] if block["type"] == "section"]
        fitting = all(part["type"] in ("plain_text", "mrkdwn") and 0 < len(part["text"]) <= 3000 for part in parts)
        if self.refusing or not (fitting and body["text"]):
            return None, web.Response(status=400, text="invalid_blocks")
        shown = (part["text"].strip("<>") if part["type"] == "mrkdwn" else part["text"] for part in parts)
        return "\n".join(shown), web.Response(text="ok")

    def _teams(self, request, body):
        [attachment] = body["attachments"]
        card = attachment["content"]
        adaptive = (attachment["contentType"], card["type"]) == (
            "application/vnd.microsoft.card.adaptive",
            "AdaptiveCard",
        )
        if self.refusing or body["type"] != "message" or not adaptive or request.content_length > 28_000:
            return None, web.Response(text="Webhook message delivery failed with error: HTTP error 429")
        lines = [run["text"] for block in card["body"] for run in block["inlines"]]
        return "\n".join([*lines, card["actions"][0]["url"]]), web.Response(status=202)

    def _webhook(self, request, body):
        return (None, {"ok": False}) if self.refusing else (body["message"], web.Response(status=204))
