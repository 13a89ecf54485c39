"""`python -m benchmarks.attachments`: the memory that 1,000 cases with an image each take, and what they cost a page.

Each `assay run` imports its file into a new workspace, asks the agent and the judge, and has its peak memory taken.
"""

import json
import os
import random
import subprocess
import sys
import tempfile
import time
import zipfile
from base64 import b64encode
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from io import BytesIO
from multiprocessing import get_context
from pathlib import Path

from benchmarks import endpoint
from benchmarks.sets import PAGE, medians

CASES, CONCURRENCY = 1000, 20
#: Noise doesn't compress, so a PNG of this size has 500 kB.
SIZE = (500, 334)
FILES = ("cases.jsonl", "cases.zip", "cases.xlsx")


def write(folder: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.drawing.image import Image as Drawn
    from PIL import Image

    book, queries = Workbook(), [f"What does screenshot {number} show?" for number in range(CASES)]
    sheet = book.worksheets[0]
    sheet.append(["query", "reference", "screenshot"])
    with zipfile.ZipFile(folder / "cases.zip", "w") as archive, (folder / "cases.jsonl").open("w") as lines:
        for number, query in enumerate(queries):
            noise = random.Random(number).randbytes(SIZE[0] * SIZE[1] * 3)
            Image.frombytes("RGB", SIZE, noise).save(out := BytesIO(), "PNG", compress_level=0)
            archive.writestr(f"{number}.png", out.getvalue())
            url = f"data:image/png;base64,{b64encode(out.getvalue()).decode()}"
            print(json.dumps({"query": query, "reference": "Noise", "attachments": url}), file=lines)
            sheet.append([query, "Noise"])
            sheet.add_image(Drawn(out), f"C{number + 2}")
        rows = (f"{query},Noise,{number}.png" for number, query in enumerate(queries))
        archive.writestr("cases.csv", "\n".join(["query,reference,attachments", *rows]))
    book.save(folder / "cases.xlsx")


def run(folder: Path, file: str, url: str) -> None:
    agent = {"preset": "openai-chat", "url": f"{url}/agent/100/v1", "model": "agent"}
    judge = {"name": "correct", "template": "correctness", "model": {"url": f"{url}/judge/100/v1", "model": "judge"}}
    task = {"set": file, "variants": [{"name": "bot", "agent": agent}], "evaluators": [judge]}
    (folder / "task.yaml").write_text(json.dumps(task | {"name": "Images", "concurrency": CONCURRENCY}))
    os.environ["ASSAY_HOME"] = str(folder / f"{file}.home")
    command, start = [sys.executable, str(Path(__file__).parents[1] / "assay.py"), "run", "task.yaml"], time.time()
    _pid, status, usage = os.wait4(subprocess.Popen(command, cwd=folder, stdout=subprocess.DEVNULL).pid, 0)
    seen, peak = endpoint.seen(url), usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    assert status == 0 and seen["agent"]["calls"] == seen["judge"]["calls"] == CASES
    first, size = seen["agent"]["first"], (folder / file).stat().st_size / 2**20
    print(f"{file} ({size:.0f} MB): import {first - start:.0f} s, run {time.time() - first:.0f} s, {peak:.0f} MB")


def browse() -> None:
    from streamlit.testing.v1 import AppTest

    from core import sets

    def page(set_id: int) -> Callable[[], object]:
        app = AppTest.from_string(PAGE, default_timeout=60)
        app.query_params.update(set=str(set_id), page="10")
        assert not app.run().exception
        return app.run

    [pictured] = sets.listed()
    sets.remove_column(plain := sets.copy(pictured.id, "Plain"), "attachments")
    print(f"a page of the grid, without and with thumbnails: {medians(page(plain), page(pictured.id), rounds=200)}")


def main() -> None:
    os.environ.pop("ASSAY_DATABASE_URL", None)
    os.environ["ASSAY_MAX_UPLOAD_MB"] = "1000"
    with tempfile.TemporaryDirectory() as folder, endpoint.running() as url:
        # A child starts with its parent's peak, so this process stays small.
        with ProcessPoolExecutor(1, get_context("spawn")) as apart:
            apart.submit(write, Path(folder)).result()
        for file in FILES:
            run(Path(folder), file, url)
        browse()


if __name__ == "__main__":
    main()
