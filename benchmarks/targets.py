"""`python -m benchmarks.targets [PART...]`: each measure that has a target. The parts are listed at the end.

`start` needs a git checkout, for the first release. `speed` installs pydantic-evals into benchmarks/.rival once.
"""

import compileall
import io
import json
import shutil
import statistics
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

from openpyxl import Workbook

from benchmarks import endpoint
from benchmarks.runner import HERE, assay_run, measure, run_named, speed
from benchmarks.server import crowd, disk, listing

FIRST_RELEASE = "80f4652"
LAST_ROW = 2**20


def streams(folder: Path, url: str) -> None:
    agent = {"preset": "openai-chat", "url": f"{url}/streamer/200/v1", "model": "agent", "stream": True}
    report = json.loads(
        measure(assay_run(folder, url, 500, 0, 100, False, variants=[{"agent": agent}]), folder).printed
    )
    own, [variant] = endpoint.seen(url)["streamer"], report["variants"]
    whole, first = (1000 * own[name] / own["calls"] for name in ("seconds", "to_first"))
    recorded = variant["latency_ms"]["mean"]
    print(
        f"streams: {recorded} ms recorded for the server's {whole:.0f}, {recorded / whole:.3f}×; first token "
        f"{variant['first_token_ms']['mean'] - first:+.0f} ms; warnings: {len(report['warnings'])}"
    )


def judges(folder: Path, url: str) -> None:
    cases, concurrency, roles = 300, 10, [f"judge{number}" for number in range(4)]
    four = [
        {"name": role, "template": "correctness", "model": {"url": f"{url}/{role}/300/v1", "model": role}}
        for role in roles
    ]
    measure(assay_run(folder, url, cases, 0, concurrency, False, evaluators=four), folder)
    seen = [*map(endpoint.seen(url).__getitem__, roles)]
    took, allowed = max(e["last"] for e in seen) - min(e["first"] for e in seen), cases / concurrency * 0.3
    print(f"four judges: {took:.1f} s, {took / allowed:.2f}× of {allowed:.1f} s; at once: {[e['most'] for e in seen]}")


def start(folder: Path, _url: str) -> None:
    packed = subprocess.run(["git", "archive", FIRST_RELEASE], cwd=HERE.parent, capture_output=True, check=True).stdout
    with tarfile.open(fileobj=io.BytesIO(packed)) as archive:
        archive.extractall(folder / "first", filter="data")
    compileall.compile_dir(folder / "first", quiet=1)
    (folder / "cases.csv").write_text("query,reference,output\n1 + 1,2,2\n2 + 2,4,4\n3 + 3,6,7\n")
    task = {"set": "cases.csv", "variants": [{"column": "output"}], "evaluators": [{"rules": [{"op": "equals"}]}]}
    (folder / "task.yaml").write_text(json.dumps(task))

    def twice(root: Path) -> list[float]:
        shutil.rmtree(folder / "home", ignore_errors=True)
        return [measure([sys.executable, root / "assay.py", "run", "task.yaml"], folder).seconds for _ in range(2)]

    rounds = [(twice(HERE.parent), twice(folder / "first")) for _ in range(5)]
    for place, name in enumerate(("a new workspace", "the same again")):
        now, then = (statistics.median(each[side][place] for each in rounds) for side in (0, 1))
        print(f"three recorded cases, {name}: {now:.2f} s against the first release's {then:.2f} s, {now / then:.2f}×")


def limited(folder: Path, url: str) -> None:
    cases, agent = 400, {"preset": "openai-chat", "url": f"{url}/limited/500/v1", "model": "agent"}
    measure(assay_run(folder, url, cases, 0, 50, False, variants=[{"agent": agent}]), folder)
    seen = endpoint.seen(url)["limited"]
    took, ideal = seen["last"] - seen["first"], cases / endpoint.AT_ONCE * 0.5
    print(f"ten at once, with Retry-After: {took:.1f} s, {took / ideal:.2f}× the ideal {ideal:.0f} s")


def formatted(folder: Path, _url: str) -> None:
    book = Workbook()
    for row in [("query", "reference", "topic"), *((f"Order {n}?", "Yes", "returns") for n in range(100))]:
        book.worksheets[0].append(row)
    book.save(folder / "plain.xlsx")
    cells = "".join(f'<c r="{letter}{{0}}" s="0"/>' for letter in "ABCDEF")
    blank = "".join(f'<row r="{n}" spans="1:6">{cells.format(n)}</row>' for n in range(102, LAST_ROW + 1)).encode()
    with (
        zipfile.ZipFile(folder / "plain.xlsx") as plain,
        zipfile.ZipFile(folder / "formatted.xlsx", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as long,
    ):
        for name in plain.namelist():
            long.writestr(name, plain.read(name).replace(b"</sheetData>", blank + b"</sheetData>"))
    ours, usual = (
        measure(
            [sys.executable, HERE.parent / "assay.py", "sets", "import", f"{name}.xlsx", "--name", name, "--json"],
            folder,
        )
        for name in ("formatted", "plain")
    )
    assert json.loads(ours.printed)["cases"] == 100
    print(f"formatted to the last row: {ours.cpu_seconds:.1f} s of CPU, against {usual.cpu_seconds:.1f} s unformatted")


if __name__ == "__main__":
    run_named(streams, judges, start, speed, limited, formatted, listing, crowd, disk)
