"""Tasks whose verdicts are spelled out, for the tests of reports."""

from core import caller
from core.annotation import edits, results
from core.caller import Caller
from core.reports import sections
from tests.support.scenarios import CANCELLED, Shop, briefs, is_check, play, user
from tests.support.servers import last_message
from tests.support.tasks import run_task

#: Pass, fail, an evaluator error and an agent error.
OUTPUTS = {"p": "1", "f": "0", "e": "no number", "x": None}
SCORER = "def evaluate(output):\n    return float(output)\n"
WHOLE = {"name": "whole", "code": "scorer.py", "scope": "conversation"}
EACH = {"name": "each", "code": "scorer.py"}
HOSTILE = [
    '=HYPERLINK("http://127.0.0.1:9/a","x")',
    "<script>document.title='run'</script><img src=http://127.0.0.1:9/b onerror=\"document.title='run'\">",
    "![x](http://127.0.0.1:9/c) $1 and $2",
    "a\x01b\x1b[31mc",
    "长" * 100_000,
]


def spelled(folder, spellings, more=lambda number: {}, **keys):
    """spelled(folder, {"old": "ppf", "new": "pfe"}) runs a variant for each, with a letter of OUTPUTS for each case."""
    (folder / "scorer.py").write_text(SCORER)
    cases = [
        {"query": f"q{number}", **dict(zip(spellings, map(OUTPUTS.get, letters), strict=True)), **more(number)}
        for number, letters in enumerate(zip(*spellings.values(), strict=True))
    ]
    variants = [{"name": name, "column": name} for name in spellings]
    return run_task(
        folder, cases, **{"variants": variants, "evaluators": [{"name": "number", "code": "scorer.py"}]} | keys
    )


def talked(folder, spellings, evaluators=(WHOLE,), more=lambda number, turn: {}, **keys):
    """talked(folder, {"old": "pp pf"}) has a word for each conversation, with a letter of OUTPUTS for each turn."""
    (folder / "scorer.py").write_text(SCORER)
    cases = [
        {"session_id": f"s{number}", "query": f"c{number} t{turn}", **more(number, turn)}
        | dict(zip(spellings, map(OUTPUTS.get, letters), strict=True))
        for number, words in enumerate(zip(*map(str.split, spellings.values()), strict=True))
        for turn, letters in enumerate(zip(*words, strict=True), 1)
    ]
    variants = [{"name": name, "column": name} for name in spellings]
    return run_task(folder, cases, variants=variants, evaluators=list(evaluators), **keys)


def label(task, places, person="Li", variant=0, **changes):
    ids = results.ids(task.id, results.ResultFilter(variant=variant))
    with caller.acting_as(Caller(person)):
        edits.annotate(task.id, [ids[place] for place in places], changes)


def every_count_leads_to_as_many_results(report, *more_tables):
    tables = [*sections.tables(report, [*sections.SUMMARY, *sections.COMPARISON]), *more_tables]
    cells = [cell for table in tables for row in table.cells for cell in row if cell.leads_to]
    assert cells
    for cell in cells:
        each = report.plan.repeats if cell.leads_to.unstable else 1
        assert results.count(report.task.id, cell.leads_to) == cell.value * each, cell
        # The page would list conversations for a link that names no unit.
        assert cell.leads_to.unit or report.plan.user or not report.plan.by_conversation, cell


def mixed_scenarios(folder, serve, chat_server, names=("shop",), **keys):
    """Four scenarios that pass, then one each: flagged, unchecked, too long, an agent error and a user that breaks."""

    def reply(body):
        if "garbled" in last_message(body) and (is_check(body) or "You said" in last_message(body)):
            return "?"
        return play(body)

    shop = Shop(serve)
    shop.broken.add("crash")
    cases = briefs(4)
    others = ("Ann: cancel | bye", "garbled: cancel | no", "Bo: a | b | c | d", "Cy: hi | crash", "garbled: hi | there")
    cases += [{"query": brief} for brief in others]
    player = user(chat_server(reply), max_turns=3, check=True)
    player["model"] |= {"price_in": 1, "price_out": 2}
    return run_task(folder, cases, variants=[*map(shop.agent, names)], evaluators=[CANCELLED], user=player, **keys)
