"""`python -m benchmarks.runner [scenarios] [latency] [scale] [pause]`: `assay run` against a loopback endpoint.

`speed` is among `benchmarks.targets`. Unix only, for each process's CPU and memory.
"""

import compileall
import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import yaml

from benchmarks import endpoint

HERE = Path(__file__).parent
RIVAL = ("pydantic-evals==2.82.0", "pydantic-ai-slim[openai]==2.82.0")


@dataclass(frozen=True)
class Measured:
    seconds: float
    cpu_seconds: float
    megabytes: float
    printed: str


def start(command: Sequence[str | Path], folder: Path) -> tuple[subprocess.Popen[str], float]:
    variables = {name: value for name, value in os.environ.items() if not name.startswith("ASSAY_")}
    variables["ASSAY_HOME"] = str(folder / "home")
    with (folder / "printed").open("w") as printed, (folder / "said").open("w") as said:
        return subprocess.Popen(command, cwd=folder, env=variables, stdout=printed, stderr=said, text=True), time.time()


def measure(command: Sequence[str | Path], folder: Path) -> Measured:
    process, began = start(command, folder)
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise SystemExit((folder / "said").read_text())
    peak = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    return Measured(time.time() - began, usage.ru_utime + usage.ru_stime, peak, (folder / "printed").read_text())


def assay_run(
    folder: Path, url: str, cases: int, milliseconds: int, concurrency: int, judged: bool, **more: object
) -> list[str | Path]:
    """Writes a set and a task file, and gives the command. Each run has a new workspace, and imports the set."""
    lines = ({"query": f"Can I return order {n}?", "reference": "Yes, within 30 days."} for n in range(cases))
    (folder / "cases.jsonl").write_text("".join(f"{json.dumps(line)}\n" for line in lines))
    agent = {"preset": "openai-chat", "url": f"{url}/agent/{milliseconds}/v1", "model": "agent"}
    judge = {"template": "correctness", "model": {"url": f"{url}/judge/{milliseconds}/v1", "model": "judge"}}
    task = {"set": "cases.jsonl", "variants": [{"agent": agent}], "evaluators": [judge] * judged}
    (folder / "task.yaml").write_text(yaml.safe_dump(task | {"concurrency": concurrency} | more))
    return [sys.executable, HERE.parent / "assay.py", "run", "task.yaml", "--json"]


def speed(folder: Path, url: str) -> None:
    cases, concurrency = 2000, 20
    ours = measure(assay_run(folder, url, cases, 100, concurrency, judged=True), folder)
    seen = endpoint.seen(url)
    assert (
        json.loads(ours.printed)["variants"][0]["passed"] == seen["agent"]["calls"] == seen["judge"]["calls"] == cases
    )
    calling, allowed = seen["judge"]["last"] - seen["agent"]["first"], (cases / concurrency + 1) * 0.1
    print(f"first call to last: {calling:.2f} s, {calling / allowed:.2f}× the {allowed:.1f} s that the endpoints allow")
    print(f"most at once: agent {seen['agent']['most']}, judge {seen['judge']['most']}")

    for at_once in (concurrency, 2 * concurrency):
        urls = (f"{url}/agent/100/v1", f"{url}/judge/100/v1")
        theirs = measure([rival_python(), HERE / "rival.py", "cases.jsonl", *urls, str(at_once)], folder)
        assert int(theirs.printed) == endpoint.seen(url)["judge"]["calls"] == cases
        cpu = [1000 * each.cpu_seconds / cases for each in (ours, theirs)]
        print(
            f"pydantic-evals with {at_once} calls in flight: whole process {ours.seconds:.1f} s against "
            f"{theirs.seconds:.1f} s, {ours.seconds / theirs.seconds:.2f}×; "
            f"CPU a case {cpu[0]:.1f} ms against {cpu[1]:.1f} ms, {cpu[0] / cpu[1]:.2f}×"
        )


def scenarios(folder: Path, url: str) -> None:
    cases, turns, concurrency = 200, 10, 20
    for milliseconds in (100, 200):
        (own := folder / str(milliseconds)).mkdir()
        user = {"model": {"url": f"{url}/user/{milliseconds}/v1", "model": "user"}, "max_turns": turns}
        run = measure(assay_run(own, url, cases, milliseconds, concurrency, judged=True, user=user), own)
        seen = endpoint.seen(url)
        assert json.loads(run.printed)["variants"][0]["passed"] == seen["judge"]["calls"] == cases
        assert seen["agent"]["calls"] == seen["user"]["calls"] == cases * turns
        calling = seen["judge"]["last"] - seen["user"]["first"]
        allowed = (cases / concurrency * 2 * turns + 1) * milliseconds / 1000
        print(f"calls of {milliseconds} ms: {calling:.2f} s, {calling / allowed:.2f}× the {allowed:.1f} s allowed")


def latency(folder: Path, url: str) -> None:
    for concurrency, judged in ((200, False), (50, True), (200, True)):
        (own := folder / f"{concurrency}-{judged}").mkdir()
        report = json.loads(measure(assay_run(own, url, 20 * concurrency, 200, concurrency, judged), own).printed)
        median = report["variants"][0]["latency_ms"]["p50"]
        print(f"a true 200 ms at concurrency {concurrency}, {'with a' if judged else 'no'} judge: {median:.0f} ms")


def scale(folder: Path, url: str) -> None:
    runs = []
    for cases in (10_000, 100_000):
        (own := folder / str(cases)).mkdir()
        runs.append(run := measure(assay_run(own, url, cases, 0, 50, judged=True), own))
        assert json.loads(run.printed)["variants"][0]["passed"] == cases
        print(f"{cases:,} cases: {run.seconds:.1f} s, {run.cpu_seconds:.1f} s of CPU, {run.megabytes:.0f} MB")
    print(f"{runs[1].seconds / runs[0].seconds:.1f}× the time")


def pause(folder: Path, url: str) -> None:
    process, _ = start(assay_run(folder, url, 5000, 100, 20, judged=True), folder)
    endpoint.seen(url)
    while "judge" not in endpoint.seen(url):
        time.sleep(0.5)
    asked = time.time()
    process.send_signal(signal.SIGINT)
    assert process.wait() == 3
    last = max((role["last_began"] for role in endpoint.seen(url).values()), default=asked)
    print(f"the last call began {last - asked:.2f} s after Ctrl-C")


def rival_python() -> Path:
    python = HERE / ".rival" / "bin" / "python"
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", HERE / ".rival"], check=True)
        subprocess.run([python, "-m", "pip", "install", "-q", *RIVAL], check=True)
    return python


def run_named(*parts: Callable[[Path, str], None]) -> None:
    """Run the parts that the command line names, or all. The source is compiled first, as an install's is."""
    for folder in ("api", "assay", "cli", "core", "pages"):
        compileall.compile_dir(HERE.parent / folder, quiet=1)
    for part in parts:
        if part.__name__ in sys.argv[1:] or not sys.argv[1:]:
            with endpoint.running() as url, tempfile.TemporaryDirectory() as scratch:
                part(Path(scratch), url)


if __name__ == "__main__":
    run_named(scenarios, latency, scale, pause)
