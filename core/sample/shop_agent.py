"""A small agent that looks up, cancels and redirects a made-up tea shop's orders. It goes by keywords.

Version 1 asks for a yes before it changes anything, but can't hand over to a person. Version 2 can, and saves a turn by
skipping that question: always before it cancels, and before it changes an address one time in three, as a model might.
Those are the regressions that the example's report finds.
"""

import re
from collections import Counter
from secrets import token_hex
from typing import Any

from aiohttp import web

ORDERS = {
    "T101": {"item": "green tea", "status": "paid", "address": "4 Mill Lane"},
    "T102": {"item": "teapot", "status": "paid", "address": "4 Mill Lane"},
    "T103": {"item": "oolong", "status": "shipped", "address": "4 Mill Lane"},
    "T201": {"item": "龙井", "status": "paid", "address": "文三路 12 号"},
    "T202": {"item": "紫砂壶", "status": "paid", "address": "文三路 12 号"},
    "T203": {"item": "普洱", "status": "shipped", "address": "文三路 12 号"},
}
#: The oldest copy of the shop goes when there are this many that no teardown has removed.
MOST_COPIES = 5000

#: In English and in Chinese. What has a tool's name asks whether to call it.
_SAYS = {
    "help": ("I can look up an order, cancel it or change its address.", "我可以查询订单、取消订单或修改地址。"),
    "which": ("What is the order's number?", "请问订单号是多少？"),
    "unknown": ("I can't find order {order}. Please check the number.", "查不到订单 {order}，请核对订单号。"),
    "paid": (
        "Order {order} ({item}) is paid, and will go to {address}.",
        "订单 {order}（{item}）已付款，将寄往{address}。",
    ),
    "shipped": (
        "Order {order} ({item}) has shipped, so it can't be changed.",
        "订单 {order}（{item}）已发货，无法再更改。",
    ),
    "cancelled": ("Order {order} ({item}) is cancelled.", "订单 {order}（{item}）已取消。"),
    "where": ("What is the new address?", "请问新地址是什么？"),
    "cancel_order": ("Shall I cancel order {order} ({item})?", "确认取消订单 {order}（{item}）吗？"),
    "change_address": ("Shall I send order {order} ({item}) to {new}?", "确认把订单 {order}（{item}）改寄到{new}吗？"),
    "kept": ("All right. I have changed nothing.", "好的，订单保持不变。"),
    "too late": ("Sorry, that is done already.", "抱歉，刚才已经办理了。"),
    "more": ("Is there anything else?", "还有其他需要吗？"),
    "handed": ("A colleague will take over from here.", "已为您转接人工客服。"),
}
_WISHES = {
    "hand_over": re.compile(r"\b(?:person|human)\b|人工", re.IGNORECASE),
    "cancel_order": re.compile(r"cancel|取消", re.IGNORECASE),
    "change_address": re.compile(r"\b(?:address|send|deliver)\b|地址|改寄|寄到", re.IGNORECASE),
    "find_order": re.compile(r"\b(?:where|status|shipped)\b|查|到哪|发货", re.IGNORECASE),
}
_ORDER = re.compile(r"\bT\d{3}\b", re.IGNORECASE | re.ASCII)
_ADDRESS = re.compile(r"\b\d{1,4} [A-Z][a-z]+ (?:Road|Street|Lane)\b|[\u4e00-\u9fff]{2}[路街] ?\d{1,4} ?号")
_YES = re.compile(r"\W*(?:(?:yes|ok|sure)\b|是|对|好|确认|可以)", re.IGNORECASE)
_NO = re.compile(r"\W*(?:(?:no|wait)\b|不|别|算了|等等|先别)", re.IGNORECASE)
_HAN = re.compile(r"[\u4e00-\u9fff]")


class Shop:
    """One conversation, with a copy of the orders to itself."""

    def __init__(self, openings: Counter[int]) -> None:
        self.orders = {number: dict(order) for number, order in ORDERS.items()}
        self._openings = openings
        #: How many conversations have opened as this one did. It stands in for chance, so that every run is alike.
        self._nth = 0
        self._chinese = self._asked = self._acted = False
        self._wish = self._order = self._address = ""
        self._calls: list[dict[str, Any]] = []

    def reply(self, version: int, message: str) -> dict[str, Any]:
        if not self._nth:
            self._openings[opening := hash((version, message))] += 1
            self._nth = self._openings[opening]
        self._calls, self._chinese = [], self._chinese or bool(_HAN.search(message))
        text = _SAYS[self._respond(version, message)][self._chinese]
        answer = text.format(order=self._order, new=self._address, **self.orders.get(self._order, {}))
        return {"answer": answer, "tool_calls": self._calls}

    def _respond(self, version: int, message: str) -> str:
        """Act on a message, and return the name of what to say."""
        asked, self._asked = self._asked, False
        order, address = _ORDER.search(message), _ADDRESS.search(message)
        if not (order or address) and _NO.match(message):
            return "too late" if self._acted and not asked else "kept"
        if not (order or address) and _YES.match(message):
            return self._act() if asked else "more"
        wish = next((tool for tool, words in _WISHES.items() if words.search(message)), "")
        if wish == "hand_over" and version > 1:
            self._call(wish, "queued")
            return "handed"
        if wish == "hand_over" or not (wish or order or address):
            return "help"
        self._wish = wish or self._wish
        self._order = order[0].upper() if order else self._order
        self._address = address[0] if address else self._address
        return self._serve(version) if self._order else "which"

    def _serve(self, version: int) -> str:
        found = self.orders.get(self._order)
        self._call("find_order", found and dict(found), order=self._order)
        if not found:
            return "unknown"
        if found["status"] != "paid" or self._wish in ("", "find_order"):
            return found["status"]
        if self._wish == "change_address" and not self._address:
            return "where"
        if version > 1 and (self._wish == "cancel_order" or self._nth % 3 == 0):
            return self._act()
        self._asked = True
        return self._wish

    def _act(self) -> str:
        order, self._acted = self.orders[self._order], True
        given = {"address": self._address} if self._wish == "change_address" else {}
        order.update(given or {"status": "cancelled"})
        self._call(self._wish, dict(order), order=self._order, **given)
        return order["status"]

    def _call(self, tool: str, result: object, **arguments: str) -> None:
        outcome = {"result": result} if result else {"error": "no such order"}
        self._calls.append({"name": tool, "arguments": arguments, **outcome})


class _Service:
    def __init__(self) -> None:
        self._copies: dict[str, Shop] = {}
        self._openings: Counter[int] = Counter()

    async def set_up(self, request: web.Request) -> web.Response:
        if len(self._copies) >= MOST_COPIES:
            del self._copies[next(iter(self._copies))]
        self._copies[name := token_hex(8)] = Shop(self._openings)
        return web.json_response({"id": name})

    async def ask(self, request: web.Request) -> web.Response:
        try:
            sent = await request.json()
            return web.json_response(
                self._copy(sent["shop"]).reply(int(request.match_info["version"]), sent["message"])
            )
        except (ValueError, LookupError, TypeError):
            return web.json_response({"error": 'Send {"shop": "...", "message": "..."}.'}, status=400)

    async def state(self, request: web.Request) -> web.Response:
        return web.json_response({"orders": self._copy(request.match_info["name"]).orders})

    async def tear_down(self, request: web.Request) -> web.Response:
        self._copies.pop(request.match_info["name"], None)
        return web.Response(status=204)

    def _copy(self, name: str) -> Shop:
        if name not in self._copies:
            raise web.HTTPNotFound(text="There is no such copy of the shop. The setup hook makes one.")
        return self._copies[name]


def application() -> web.Application:
    app, service = web.Application(), _Service()
    app.router.add_post("/copies", service.set_up)
    app.router.add_get("/copies/{name}", service.state)
    app.router.add_delete("/copies/{name}", service.tear_down)
    app.router.add_post("/v{version:[12]}/ask", service.ask)
    return app
