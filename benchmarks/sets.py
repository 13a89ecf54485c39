"""`python -m benchmarks.sets`: a large import against openpyxl's reading, and a large set's page against a small one's.

Each import and reading has a process of its own, so that its peak memory is its own.
"""

import os
import random
import resource
import statistics
import sys
import tempfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

SMALL, LARGE = 1_000, 100_000
WORDS = ["退款", "订单", "运费", "发票", "会员", "物流", "refund", "order", "account", "delivery", "如何", "为什么"]
#: What to search for, and how far down the page is.
VIEWS = {
    "first page": ("", 0.0),
    "middle page": ("", 0.5),
    "search that finds one case": ("T-000777", 0.0),
    "search for two characters that finds none": ("茶叶", 0.0),
    "search that finds most": ("退款", 0.0),
}
PAGE = """
import streamlit as st
from pages import sets
from pages.widgets import links, visitor

st.session_state[visitor.OWNER] = "benchmark"
links.register({"sets": st.Page(sets.page)})
st.navigation([st.Page(sets.page)]).run()
"""


def write(path: Path, rows: int) -> None:
    from openpyxl import Workbook

    chance, book = random.Random(1), Workbook(write_only=True)
    sheet = book.create_sheet()
    sheet.append(["session_id", "turn", "query", "reference", "category", "ticket"])
    for n in range(rows):
        query, reference = (" ".join(chance.choices(WORDS, k=words)) for words in (8, 20))
        sheet.append([f"s{n // 2}", n % 2 + 1, f"{query} {n}", reference, chance.choice(WORDS), f"T-{n:06}"])
    book.save(path)


def with_dimensions(path: Path, rows: int) -> None:
    """Excel records a sheet's size. Without that openpyxl would parse it twice, which flatters the import."""
    from zipfile import ZIP_DEFLATED, ZipFile

    with ZipFile(path) as archive:
        parts = {name: archive.read(name) for name in archive.namelist()}
    size = f'<dimension ref="A1:F{rows + 1}"/><sheetViews>'.encode()
    with ZipFile(path, "w", ZIP_DEFLATED) as archive:
        for name, content in parts.items():
            archive.writestr(name, content.replace(b"<sheetViews>", size, 1))


def make(path: Path, rows: int) -> None:
    write(path, rows)
    with_dimensions(path, rows)


def timed(work: Callable[[], object]) -> tuple[float, float]:
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return time.perf_counter() - wall, time.process_time() - cpu


def read_only(path: Path) -> tuple[float, float]:
    from openpyxl import load_workbook

    return timed(lambda: sum(1 for _ in load_workbook(path, read_only=True, data_only=True).worksheets[0].values))


def import_it(path: Path) -> tuple[float, float, float]:
    from core import sets

    sets.listed()
    seconds = timed(lambda: sets.import_files([path], path.stem, "overwrite"))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    return *seconds, peak / (2**20 if sys.platform == "darwin" else 2**10)


def medians(small: Callable[[], object], large: Callable[[], object], *, rounds: int = 15) -> str:
    """Taken in turns, so that a busy machine weighs on both alike."""
    runs = [(timed(small), timed(large)) for _ in range(rounds + 1)][1:]
    (wall_a, cpu_a), (wall_b, cpu_b) = (
        [statistics.median(run[size][clock] for run in runs) for clock in (0, 1)] for size in (0, 1)
    )
    return f"{wall_a * 1000:.1f} ms -> {wall_b * 1000:.1f} ms, {wall_b / wall_a:.2f}x ({cpu_b / cpu_a:.2f}x CPU)"


def browse() -> None:
    from streamlit.testing.v1 import AppTest

    from core import sets

    def page(summary: sets.SetSummary, search: str, depth: float) -> Callable[[], object]:
        app = AppTest.from_string(PAGE, default_timeout=60)
        app.query_params.update(set=str(summary.id), search=search, page=str(int(summary.cases * depth) // 50 + 1))
        assert not app.run().exception and app.title[0].value == summary.name
        return app.run

    both = sorted(sets.listed(), key=lambda summary: summary.cases)
    for name, (search, depth) in VIEWS.items():
        queries = (
            partial(sets.cases, s.id, search=search, offset=int(s.cases * depth), count_up_to=1000) for s in both
        )
        print(f"{name}, the query alone: {medians(*queries)}")
        print(f"{name}, the whole page: {medians(*(page(s, search, depth) for s in both))}")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ.pop("ASSAY_DATABASE_URL", None)
        os.environ["ASSAY_HOME"] = folder
        small, large = Path(folder, "small.xlsx"), Path(folder, "large.xlsx")
        with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
            list(fresh.map(make, (small, large), (SMALL, LARGE)))
            base_wall, base_cpu = fresh.submit(read_only, large).result()
            print(f"openpyxl reads {LARGE:,} rows: {base_wall:.1f} s")
            for name in ("import", "overwrite with the same file"):
                wall, cpu, peak = fresh.submit(import_it, large).result()
                print(f"{name}: {wall:.1f} s, {wall / base_wall:.2f}x ({cpu / base_cpu:.2f}x CPU), {peak:.0f} MB")
            fresh.submit(import_it, small).result()
        browse()


if __name__ == "__main__":
    main()
