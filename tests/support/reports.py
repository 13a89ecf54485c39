"""Tasks whose verdicts are spelled out, for the tests of reports."""

from core import caller
from core.annotation import edits, results
from core.caller import Caller
from tests.support.tasks import run_task

#: Pass, fail, an evaluator error and an agent error.
OUTPUTS = {"p": "1", "f": "0", "e": "no number", "x": None}
SCORER = "def evaluate(output):\n    return float(output)\n"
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


def label(task, places, person="Li", variant=0, **changes):
    ids = results.ids(task.id, results.ResultFilter(variant=variant))
    with caller.acting_as(Caller(person)):
        edits.annotate(task.id, [ids[place] for place in places], changes)
