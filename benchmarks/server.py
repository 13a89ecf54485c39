"""The parts of `benchmarks.targets` that need a running server. People are played through its HTTP API."""

import json
import os
import random
import socket
import statistics
import sys
import time
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx2

from benchmarks import endpoint
from benchmarks.runner import HERE, assay_run, measure, start

PEOPLE = 10


@contextmanager
def _served(folder: Path) -> Iterator[httpx2.Client]:
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    os.environ["STREAMLIT_SERVER_HEADLESS"] = "true"
    process, _ = start([sys.executable, HERE.parent / "assay.py", "serve", "--port", str(port)], folder)
    try:
        with httpx2.Client(base_url=f"http://127.0.0.1:{port}/api/v1", timeout=120, trust_env=False) as client:
            while process.poll() is None:
                with suppress(httpx2.TransportError):
                    client.get("/health")
                    break
                time.sleep(0.2)
            yield client
    finally:
        process.terminate()
        process.wait()


def _timed(client: httpx2.Client, method: str, path: str, **options: Any) -> tuple[float, Any]:
    began = time.monotonic()
    reply = client.request(method, path, **options).raise_for_status()
    return time.monotonic() - began, reply.json() if reply.content else None


def listing(folder: Path, _url: str) -> None:
    task = {
        "name": "t",
        "set": "cases",
        "variants": [{"column": "output"}],
        "evaluators": [{"rules": [{"op": "equals"}]}],
    }
    with _served(folder) as client:
        _timed(
            client, "POST", "/sets/import", data={"name": "cases"}, files={"file": ("a.csv", b"query,output\na,b\n")}
        )
        for _ in range(500):
            _timed(client, "POST", "/tasks?start=true", json=task)
        for number in range(1, 501):
            client.post(f"/tasks/{number}/pause")
        few, many = (min(_timed(client, "GET", f"/tasks?limit={n}")[0] for _ in range(5)) for n in (5, 500))
    print(f"GET /tasks of 500: {many:.2f} s, against {few:.3f} s for 5")


def crowd(folder: Path, url: str) -> None:
    measure([*assay_run(folder, url, 20_000, 200, 20, judged=True), "--detach"], folder)
    with _served(folder) as client:
        while (done := _timed(client, "GET", "/tasks/1")[1]["progress"]["done"]) < 300:
            time.sleep(0.5)

        def person(number: int, seconds: float) -> list[tuple[str, float]]:
            chance, times, until = random.Random(number), [], time.monotonic() + seconds
            while time.monotonic() < until:
                time.sleep(chance.uniform(0.5, 1.5))
                took, page = _timed(client, "GET", f"/tasks/1/results?offset={chance.randrange(done - 50)}")
                time.sleep(chance.uniform(0.5, 1.5))
                path = f"/tasks/1/results/{chance.choice(page['items'])['id']}/annotation?by=Person {number}"
                times += [("page", took), ("annotation", _timed(client, "PATCH", path, json={"verdict": "fail"})[0])]
            return times

        def everyone(seconds: float) -> dict[str, list[float]]:
            found = defaultdict(list)
            with ThreadPoolExecutor(PEOPLE) as pool:
                for times in pool.map(person, range(PEOPLE), [seconds] * PEOPLE):
                    for kind, took in times:
                        found[kind].append(took)
            return found

        busy = everyone(30)
        assert _timed(client, "POST", "/tasks/1/pause")[1]["status"] == "paused"
        time.sleep(2)
        idle, report, own = everyone(15), _timed(client, "GET", "/tasks/1/report")[1], endpoint.seen(url)["agent"]
    for kind, times in busy.items():
        usual, (during, before) = (
            statistics.median(idle[kind]),
            (statistics.quantiles(each, n=20)[-1] for each in (times, idle[kind])),
        )
        print(
            f"ten people, {kind}: {sum(took <= 3 * usual for took in times) / len(times):.0%} of {len(times)} within "
            f"3× the idle median of {usual * 1000:.0f} ms; "
            f"p95 {during * 1000:.0f} ms, {during / before:.1f}× the idle p95"
        )
    recorded, true = report["variants"][0]["latency_ms"]["mean"], 1000 * own["seconds"] / own["calls"]
    print(f"ten people: no error; {recorded} ms recorded for the server's {true:.0f}, {recorded / true:.3f}×")


def disk(folder: Path, _url: str) -> None:
    def megabytes() -> float:
        return sum(path.stat().st_size for path in (folder / "home").glob("assay.db*")) / 2**20

    lines = (json.dumps({"query": f"q{number}", "output": "word " * 2600}) for number in range(1_000))
    (folder / "cases.jsonl").write_text("\n".join(lines))
    (folder / "task.yaml").write_text(
        json.dumps({"set": "cases.jsonl", "variants": [{"column": "output"}], "repeats": 10})
    )
    measure([sys.executable, HERE.parent / "assay.py", "sets", "import", "cases.jsonl", "--name", "cases"], folder)
    before = megabytes()
    measure([sys.executable, HERE.parent / "assay.py", "run", "task.yaml"], folder)
    with _served(folder) as client:
        full, took = megabytes(), _timed(client, "DELETE", "/tasks/1")[0]
        print(
            f"disk: {before:.0f} MB, {full:.0f} MB with the task, {megabytes():.0f} MB {took:.1f} s after deleting it"
        )
