"""`python -m benchmarks.reports`: a large task's report against a small one's, and the memory that its workbook takes.

A small task is really run, with two variants, two evaluators and conversations of two turns. Its rows are then copied
over the rest of a large set, since running that would measure the runner. The page is drawn by Streamlit's AppTest.
All of it is done twice: the second time, one evaluator judges the whole conversation, which makes that the unit.
"""

import json
import os
import resource
import statistics
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

SMALL, LARGE = 1_000, 100_000
VARIANTS = ("old", "new")
TABS = ("overview", "breakdown", "comparison", "performance")
PAGE = """
import streamlit as st
from pages import reports
from pages.widgets import links, visitor

st.session_state[visitor.OWNER] = "benchmark"
links.register({"reports": st.Page(reports.page)})
st.navigation([st.Page(reports.page)]).run()
"""


def case(number: int) -> dict[str, Any]:
    answer = "退款会在三个工作日内原路退回。Refunds take three working days. " * 4
    outputs = {name: answer if number % (7 + index) else "不知道" for index, name in enumerate(VARIANTS)}
    asked = {"session_id": f"s{number // 2}", "query": f"订单 {number} 的退款什么时候到账？", "reference": answer}
    return asked | outputs | {"topic": f"topic {number % 12}"}


def make(folder: Path, results: int, scope: str) -> int:
    from core import tasks

    lines = (json.dumps(case(number)) + "\n" for number in range(results // len(VARIANTS)))
    (folder / f"cases-{results}.jsonl").write_text("".join(lines))
    task = {
        "set": f"cases-{results}.jsonl",
        "name": f"{results} results",
        "variants": [{"name": name, "column": name} for name in VARIANTS],
        "evaluators": [
            {"name": "equals", "rules": [{"op": "equals"}]},
            {"name": "similarity", "rules": [{"op": "similarity"}], "scope": scope},
        ],
    }
    (folder / "task.yaml").write_text(json.dumps(task))
    draft, keyring = tasks.read_task_file(folder / "task.yaml")
    return tasks.start(draft, keyring=keyring)


def fill(folder: Path, scope: str) -> tuple[int, int]:
    from sqlalchemy import insert, select, update

    from core import runtime, tasks
    from core.store.database import writing
    from core.store.tables.results import ResultRow, ScoreRow, VerdictRow
    from core.store.tables.tasks import TaskRow

    with runtime.started("server"):
        small = tasks.wait(make(folder, SMALL, scope))
    large = make(folder, LARGE, scope)
    with writing() as session:
        for model in (ResultRow, ScoreRow, VerdictRow):
            table: Any = getattr(model, "__table__")  # noqa: B009
            names = [name for name in table.c.keys() if name != "id" or model is ResultRow]  # noqa: SIM118
            for copy in range(LARGE // SMALL):
                steps = {"place": small.cases * copy, "conversation": small.conversations * copy}
                steps |= {"cluster": small.clusters * copy}
                steps |= {"task_id": large - small.id, "id": SMALL * (copy + 1), "result_id": SMALL * (copy + 1)}
                moved = select(*(table.c[name] + steps[name] if name in steps else table.c[name] for name in names))
                session.execute(insert(table).from_select(names, moved.where(table.c.task_id == small.id)))
        session.execute(update(TaskRow).values(status="completed"))
    return small.id, large


def opening(task_id: int, tab: str) -> tuple[float, float]:
    """The median wall-clock and CPU seconds, once the modules are loaded."""
    from streamlit.testing.v1 import AppTest

    times = []
    for _ in range(4):
        app = AppTest.from_string(PAGE, default_timeout=300)
        app.query_params.update(task=str(task_id), tab=tab)
        wall, cpu = time.perf_counter(), time.process_time()
        app.run()
        times.append((time.perf_counter() - wall, time.process_time() - cpu))
        assert not app.exception, app.exception
    return statistics.median(wall for wall, _ in times[1:]), statistics.median(cpu for _, cpu in times[1:])


def compare(small: int, large: int) -> None:
    for tab in TABS:
        (few, few_cpu), (many, many_cpu) = opening(small, tab), opening(large, tab)
        print(
            f"{tab}: {few:.2f} s at {SMALL:,} results, {many:.2f} s at {LARGE:,} ({many / few:.1f}×);"
            f" CPU {few_cpu:.2f} s and {many_cpu:.2f} s ({many_cpu / few_cpu:.1f}×)",
            flush=True,
        )


def workbook(task_id: int, path: Path) -> tuple[float, float]:
    """CPU seconds and peak megabytes, in a process of its own."""
    from core import reports

    reports.write(task_id, path)
    return time.process_time(), resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def main() -> None:
    for scope in ("turn", "conversation"):
        print(f"By {scope}", flush=True)
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            os.environ["ASSAY_HOME"] = str(folder / "home")
            with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as apart:
                small, large = apart.submit(fill, folder, scope).result()
                apart.submit(compare, small, large).result()
                cpu, megabytes = apart.submit(workbook, large, folder / "large.xlsx").result()
            print(f"workbook of {LARGE:,} results: {megabytes:.0f} MB at the peak, {cpu:.0f} s of CPU")


if __name__ == "__main__":
    main()
