"""An agent with hooks."""

from aiohttp import web

TOKEN = "fresh-7c1d90aa"


class Backend:
    """Records each request, and answers by the path's first word."""

    def __init__(self, serve):
        self.requests = []
        self.replies = {
            "setup": {"id": 41, "auth": {"value": TOKEN}},
            "ask": {"text": "done"},
            "state": {"orders": [{"status": "failed"}]},
            "teardown": lambda: web.Response(status=204),
        }
        self.url = serve(self.handle)

    async def handle(self, request):
        self.requests.append((request.method, request.path_qs, dict(request.headers), await request.text()))
        reply = self.replies[request.path.split("/")[1]]
        return reply() if callable(reply) else web.json_response(reply)

    def settings(self, **changes):
        return {
            "url": self.url + "/ask/{{thread}}",
            "headers": {"Authorization": "Bearer {{pass}}"},
            "body": {"q": "{{query}}", "thread": "{{thread}}"},
            "output": {"answer": "$.text"},
            "retries": 0,
            "setup": {
                "url": self.url + "/setup",
                "body": {"sid": "{{session}}"},
                "output": {"thread": "$.id", "pass": "$.auth.value"},
            },
            "state": {"url": self.url + "/state/{{thread}}", "method": "get"},
            "teardown": {"url": self.url + "/teardown/{{thread}}", "method": "DELETE"},
        } | changes

    @property
    def sent(self):
        return [f"{method} {path}" for method, path, _headers, _body in self.requests]
