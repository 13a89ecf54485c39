"""The bundled example: a set, two versions of a FAQ agent and three rule evaluators. It needs no key or network."""

import threading
from pathlib import Path
from typing import Any

import yaml

from core import agents, evaluators, sets, tasks
from core.access import requires
from core.caller import Role
from core.evaluators import Rule, Rules
from core.sample import server, stored
from core.sample.server import keep_serving
from core.translations import _, msg
from core.verdicts import Scale

NAME = msg("Example: FAQ bot v1 against v2")
QUESTION = msg("Version 2 was meant to be better. Is it, and what did it break?")
FACTS = msg("Key facts")
CATEGORIES = {
    "returns": msg("Returns"),
    "shipping": msg("Shipping"),
    "account": msg("Orders and account"),
    "tea": msg("About tea"),
    "outside": msg("Out of scope"),
}

_starting = threading.Lock()


@requires(Role.ADMIN)
def start() -> int:
    """Return the id of the example's task. If there is none, add the parts that the workspace lacks, and run it."""
    with _starting:
        if task := stored.task(NAME, QUESTION):
            return task.id
        rows = yaml.safe_load(Path(__file__).with_name("cases.yaml").read_bytes())
        cases = stored.set_version([row[2] for row in rows], FACTS) or _add_set(rows)
        versions = stored.agent_versions() or _add_agent()
        keep_serving()
        draft = tasks.TaskDraft(
            name=str(NAME),
            description=str(QUESTION),
            set_version_ids=(cases.id,),
            variants=tuple(tasks.VariantDraft(name=f"v{each.number}", agent_version_id=each.id) for each in versions),
            # The set may have been made in another language.
            evaluators=tuple(tasks.EvaluatorDraft(version_id=v.id) for v in _evaluators(cases.columns[-1].header)),
        )
        return tasks.start(draft, rename=True)


def _add_set(rows: list[list[Any]]) -> sets.SetVersion:
    set_id = sets.create(sets.free_name(_("Tea shop FAQ")), _("Questions to a made-up tea shop, in two languages."))
    cases = [
        sets.NewCase(query, reference, session, cells={_("Category"): str(CATEGORIES[category]), str(FACTS): needed})
        for session, category, query, reference, needed in rows
    ]
    sets.add_cases(set_id, cases)
    return sets.commit(set_id)


def _add_agent() -> list[agents.AgentVersion]:
    port = server.serve(min(server.served_here(), default=0))

    def connection(version: int) -> agents.Connection:
        return agents.Connection(
            url=f"http://127.0.0.1:{port}/v{version}/ask",
            headers={server.MARK: "faq"},
            body={"messages": "{{messages}}"},
            output=agents.Outputs(answer="$.answer", context="$.passages"),
            profile=agents.Profile(prompt=_("Answers a tea shop's customers about orders, shipping, returns and tea.")),
        )

    about = _("A small FAQ agent that ships with Assay.")
    first = agents.create(agents.free_name(_("Tea shop bot")), connection(1), description=about)
    note = _("Updated policies, remembers the conversation, shorter answers.")
    return [first, agents.save(first.agent_id, connection(2), note=note)]


def _evaluators(facts: str) -> list[evaluators.EvaluatorVersion]:
    specs = {
        _("States the key facts"): Rules(rules=(Rule(op="contains_all", value="{{" + facts + "}}"),)),
        _("Short enough"): Rules(rules=(Rule(op="length", max=120),)),
        _("Close to the reference"): Rules(rules=(Rule(op="token_f1"),), scale=Scale(report_only=True)),
    }
    return [
        stored.evaluator(spec) or evaluators.create(evaluators.free_name(name), spec) for name, spec in specs.items()
    ]
