"""The second example: conversations with two versions of an agent that changes orders, judged by what it did."""

from collections.abc import Sequence
from typing import Any

from core import agents, evaluators, sets
from core.evaluators import Rule, Rules
from core.sample.example import Example, data
from core.sample.shop_agent import ORDERS
from core.text import json_text
from core.translations import _, msg

CATEGORIES = {
    "cancel": msg("Cancelling an order"),
    "address": msg("Changing the address"),
    "other": msg("Other requests"),
}
#: The tools that change an order.
WRITING = ("cancel_order", "change_address")


def _rows() -> list[tuple[sets.NewCase, Sequence[str | None]]]:
    rows: list[tuple[sets.NewCase, Sequence[str | None]]] = []
    for session, script in data("shop_cases.yaml").items():
        calls = [{"name": name, "arguments": given} for name, given in script.get("calls", {}).items()]
        for number, (query, reference) in enumerate(script["turns"], 1):
            last = number == len(script["turns"])
            # A conversation ends with the customer's yes, if there is one.
            forbidden = ", ".join(tool for tool in WRITING if not (last and tool in script.get("calls", {})))
            ending = [json_text(calls), script["order"], json_text(_order(script))] if last else [None] * 3
            rows.append(
                (sets.NewCase(query, reference, session), [str(CATEGORIES[script["category"]]), forbidden, *ending])
            )
    return rows


def _order(script: dict[str, Any]) -> dict[str, str]:
    return ORDERS[script["order"]] | dict(script.get("becomes", {}))


def _connection(address: str, version: int) -> agents.Connection:
    copy = address + "/shop/copies/{{shop}}"
    tools = {
        "find_order": _("Looks up an order."),
        "cancel_order": _("Cancels an order that hasn't shipped."),
        "change_address": _("Changes where an order that hasn't shipped goes."),
        "hand_over": _("Passes the customer to a person."),
    }
    return agents.Connection(
        url=f"{address}/shop/v{version}/ask",
        body={"shop": "{{shop}}", "message": "{{query}}"},
        output=agents.Outputs(answer="$.answer", tool_calls="$.tool_calls"),
        setup=agents.Hook(url=f"{address}/shop/copies", output={"shop": "$.id"}),
        state=agents.Hook(url=copy, method="GET"),
        teardown=agents.Hook(url=copy, method="DELETE"),
        profile=agents.Profile(
            prompt=_("Looks after a tea shop's orders. It must get a yes before it cancels or changes one."),
            tools=tuple(agents.Ability(name=name, description=about) for name, about in tools.items()),
        ),
    )


def _evaluators(headers: Sequence[str]) -> dict[str, evaluators.Spec]:
    _category, forbidden, calls, order, ending = ("{{" + header + "}}" for header in headers)
    expected = Rule(op="tool_calls", value=calls, arguments="partial", ignore=("find_order",))
    left = Rule(op="json_field", of="{{state}}", path=f"$.orders.{order}", value=ending)
    return {
        _("Waits for a yes"): Rules(rules=(Rule(op="calls_no", value=forbidden),)),
        _("Makes the right calls"): Rules(rules=(expected,), scope="conversation"),
        _("Leaves the order right"): Rules(rules=(left,), scope="conversation"),
    }


SHOP = Example(
    key="shop",
    name=msg("Example: order agent v1 against v2"),
    question=msg("Is the quicker version 2 safe to release?"),
    set_name=msg("Tea shop orders"),
    set_description=msg("Conversations about a made-up tea shop's orders, in two languages."),
    headers=(
        *(msg("Category"), msg("Forbidden tools"), msg("Expected tool calls")),
        *(msg("Order number"), msg("Order at the end")),
    ),
    rows=_rows,
    agent_name=msg("Tea shop order agent"),
    agent_description=msg("A small agent with tools and hooks that ships with Assay."),
    change=msg("Needs fewer turns, and can hand over to a person."),
    connection=_connection,
    evaluators=_evaluators,
    repeats=3,
)
