"""The first example: questions to two versions of a FAQ agent, scored by three rules."""

from collections.abc import Sequence

from core import agents, evaluators, sets
from core.evaluators import Rule, Rules
from core.sample.example import Example, data
from core.translations import _, msg
from core.verdicts import Scale

CATEGORIES = {
    "returns": msg("Returns"),
    "shipping": msg("Shipping"),
    "account": msg("Orders and account"),
    "tea": msg("About tea"),
    "outside": msg("Out of scope"),
}


def _rows() -> list[tuple[sets.NewCase, Sequence[str | None]]]:
    return [
        (sets.NewCase(query, reference, session), (str(CATEGORIES[category]), facts))
        for session, category, query, reference, facts in data("faq_cases.yaml")
    ]


def _connection(address: str, version: int) -> agents.Connection:
    return agents.Connection(
        url=f"{address}/v{version}/ask",
        body={"messages": "{{messages}}"},
        output=agents.Outputs(answer="$.answer", context="$.passages"),
        profile=agents.Profile(prompt=_("Answers a tea shop's customers about orders, shipping, returns and tea.")),
    )


def _evaluators(headers: Sequence[str]) -> dict[str, evaluators.Spec]:
    return {
        _("States the key facts"): Rules(rules=(Rule(op="contains_all", value="{{" + headers[-1] + "}}"),)),
        _("Short enough"): Rules(rules=(Rule(op="length", max=120),)),
        _("Close to the reference"): Rules(rules=(Rule(op="token_f1"),), scale=Scale(report_only=True)),
    }


FAQ = Example(
    key="faq",
    name=msg("Example: FAQ bot v1 against v2"),
    question=msg("Version 2 was meant to be better. Is it, and what did it break?"),
    set_name=msg("Tea shop FAQ"),
    set_description=msg("Questions to a made-up tea shop, in two languages."),
    headers=(msg("Category"), msg("Key facts")),
    rows=_rows,
    agent_name=msg("Tea shop bot"),
    agent_description=msg("A small FAQ agent that ships with Assay."),
    change=msg("Updated policies, remembers the conversation, shorter answers."),
    connection=_connection,
    evaluators=_evaluators,
)
