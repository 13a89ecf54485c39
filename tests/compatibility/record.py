"""`python -m tests.compatibility.record` writes this release's workspace and outputs, which later ones must reproduce.

Run it once for a release, and never again for that release.
"""

import ast
import json
import os
import sqlite3
import subprocess
import sys
import tempfile
import zipfile
from contextlib import closing
from pathlib import Path

from core.settings import RELEASE, ROOT, settings
from tests.compatibility import features

FOLDER = Path(__file__).parent / RELEASE
#: Not a real key. It shows that sealed keys stay readable.
KEY = "sk-compatibility-fixture"

CASES = """\
session_id,turn,query,reference,category,before,after
,,What is 6 × 7?,42,sums,It is 42.,42
,,1,000 less 1?,999,sums,It is 99.,999
,,运费是多少？,8 元,运费,8 元,运费 ８ 元
,,=1+1,2,sums,,2
,,Say anything,,open,Hello,007
s1,1,Half of 50?,25,sums,25,25
s1,2,And half of that?,12.5,sums,12.50,12
""".replace("1,000 less 1?", '"1,000 less 1?"')
TASK = """\
name: release
set: cases.csv
variants:
  - column: before
  - column: after
evaluators:
  - name: number
    rules: [{op: last_number}]
  - name: brief
    code: scorer.py
    report_only: true
repeats: 2
"""
SCORER = 'def evaluate(output, category):\n    return {"score": len(output) < 6, "reason": category}\n'


def assay(*arguments, folder):
    return subprocess.run(
        [sys.executable, ROOT / "assay.py", *arguments], cwd=folder, check=True, stdout=subprocess.PIPE
    ).stdout


def fill():
    from core import agents, annotation, evaluators, llm, sets, tasks
    from core.annotation import results
    from core.caller import Caller, acting_as

    task = tasks.named("release")
    first, second, *_ = results.ids(task.id)
    with acting_as(Caller("A")):
        annotation.annotate(task.id, [first], {"verdict": "fail", "note": "太简略", "tags": "short"})
        annotation.annotate(task.id, [second], {"corrected_output": "Forty-two."})
    sets.add_cases(task.plan.sets[0].set_id, [sets.NewCase("Only in the draft")])
    model = llm.save_model("Judge", llm.Endpoint(url="http://127.0.0.1:9/v1", model="judge"), key=KEY)
    agent = agents.create("Bot", agents.Connection(preset="dify", url="http://127.0.0.1:9/v1"), keys={"secret": KEY})
    judge = evaluators.create(
        "Correct", evaluators.from_template("correctness", "zh").model_copy(update={"model_id": model.id})
    )
    variants = (tasks.VariantDraft(name="bot", agent_version_id=agent.id),)
    changes = {"name": "later", "variants": variants, "evaluators": (tasks.EvaluatorDraft(version_id=judge.id),)}
    tasks.save(task.draft.model_copy(update=changes))


def add_exports():
    """Add the names that core's packages export now to those that every release must keep."""
    released = json.loads((path := FOLDER.parent / "exports.json").read_bytes())
    for file in sorted((ROOT / "core").rglob("__init__.py")):
        package = ".".join(file.parent.relative_to(ROOT).parts)
        imports = (node for node in ast.walk(ast.parse(file.read_bytes())) if isinstance(node, ast.ImportFrom))
        own = (node for node in imports if f"{node.module}.".startswith(f"{package}."))
        names = {each.asname or each.name for node in own for each in node.names}
        released[package] = " ".join(sorted({*names, *released.get(package, "").split()}))
    write_json(path, dict(sorted(released.items())), indent=1)


def write_json(path, data, indent):
    path.write_text(json.dumps(data, ensure_ascii=False, indent=indent) + "\n", encoding="utf-8")


if __name__ == "__main__":
    FOLDER.mkdir()
    for name, text in {"cases.csv": CASES, "task.yaml": TASK, "scorer.py": SCORER}.items():
        (FOLDER / name).write_text(text, encoding="utf-8")
    with tempfile.TemporaryDirectory() as home:
        os.environ["ASSAY_HOME"] = home
        settings.cache_clear()
        (FOLDER / "run.json").write_bytes(assay("run", "task.yaml", "--json", "--out", "run.jsonl", folder=FOLDER))
        fill()
        report = assay("report", "release", "--json", "--out", "annotated.jsonl", folder=FOLDER)
        (FOLDER / "annotated.json").write_bytes(report)
        assay("sets", "export", "cases", "draft.jsonl", folder=FOLDER)
        features.fill(Path(home))
        write_json(FOLDER / "api.json", features.read(), indent=None)
        add_exports()
        with closing(sqlite3.connect(Path(home, "assay.db"))) as database:
            database.execute("VACUUM INTO ?", (str(Path(home, "copy.db")),))
        with zipfile.ZipFile(FOLDER / "workspace.zip", "w", zipfile.ZIP_DEFLATED) as archive:
            archive.write(Path(home, "copy.db"), "assay.db")
            archive.write(Path(home, "secret.key"), "secret.key")
