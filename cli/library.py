"""The engine's side of `assay.evaluate`. Requests come on standard input and events go out, each a line of JSON."""

import gc
import json
import os
import queue
import sys
import threading
import traceback
from itertools import count
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from cli.refusal import Refusal, refused

if TYPE_CHECKING:
    from core import tasks

Json = dict[str, Any]

#: After its run it waits this long for questions about the report. A later one starts another process.
IDLE_SECONDS = 60


class _Caller:
    def __init__(self) -> None:
        self._out: IO[str] = os.fdopen(os.dup(1), "w")
        os.dup2(2, 1)
        self._parent = os.getppid()
        self.requests: queue.SimpleQueue[Json | None] = queue.SimpleQueue()
        self.interruptions, self._closed = 0, False
        threading.Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        for line in sys.stdin.buffer:
            if (request := json.loads(line))["do"] == "interrupt":
                self.interruptions += 1
            else:
                self.requests.put(request)
        self._closed = True
        self.requests.put(None)

    @property
    def is_gone(self) -> bool:
        # A process that the caller forked may keep the pipe open.
        return self._closed or os.getppid() != self._parent

    def tell(self, event: str, **fields: Any) -> None:
        try:
            print(json.dumps({"event": event, **fields}), file=self._out, flush=True)
        except OSError:
            self._closed = True


def serve() -> None:
    caller = _Caller()
    # Imports make no garbage, and looking for it takes a tenth of their time.
    gc.disable()
    try:
        # Only while it rests is there a time limit: the caller may take a while to write its cases.
        for number in count():
            if (request := caller.requests.get(timeout=IDLE_SECONDS if number else None)) is None:
                break
            try:
                with refused():
                    _load()
                    caller.tell("done", **{"run": _run, "check": _check, "save": _save}[request["do"]](request, caller))
            except Refusal as refusal:
                caller.tell("error", code=refusal.code, message=refusal.message)
    except queue.Empty:
        pass
    except Exception:  # noqa: BLE001 - it is printed, and the caller sees the status.
        traceback.print_exc()
        os._exit(1)
    # Nothing is left to write, and the reader's thread may still hold standard input.
    os._exit(0)


def _load() -> None:
    from core import task_runner  # noqa: F401

    gc.freeze()
    gc.enable()


def _run(request: Json, caller: _Caller) -> Json:
    from cli.wait import go_on
    from core import alerts, hosts, reports, task_runner, tasks
    from core.errors import AssayError
    from core.translations import msg, verbatim

    def warn(message: object) -> None:
        caller.tell("warning", message=str(message))

    with hosts.hosting(hosts.CallersHost(**request["caller"])):
        draft, keyring = tasks.read_task_keys(request["task"], Path.cwd(), remark=warn)
        earlier = tasks.to_resume(draft, request["resume"], completed_too=request["retry"])
        if caller.interruptions or caller.is_gone:
            raise AssayError("interrupted", msg("Interrupted before the task began."))
        with task_runner.started():
            task_id = earlier.id if earlier else tasks.start(draft, keyring=keyring, rename=True)
            if earlier:
                tasks.revise(task_id, token_budget=draft.token_budget or 0, keys_of=(draft, keyring))
                go_on(earlier, request["retry"])
            task = _wait(task_id, caller)
    for undelivered in alerts.deliver_for(task_id):
        warn(undelivered)
    if task.status != "completed":
        advice = "" if task.status == "cancelled" else tasks.how_to_resume(task.name, task.plan)
        said = [f"{task.name}: {tasks.STATUS_NAMES[task.status]}", task.reason, advice]
        raise AssayError("unfinished", verbatim("\n".join(map(str, filter(None, said)))))
    for warning in tasks.task_warnings(task_id, task.plan):
        warn(warning.message)
    return {
        "report": reports.document(task_id, reports.check_gates(task_id)),
        "text": reports.as_text(task_id),
        "html": reports.as_notebook_html(task_id),
        "url": reports.url_of(task_id),
    }


def _wait(task_id: int, caller: _Caller) -> "tasks.Task":
    from cli.wait import wait_for
    from core import tasks

    name = tasks.get(task_id).name

    def show(done: int, total: int) -> None:
        caller.tell("progress", name=name, done=done, total=total)

    return wait_for(
        task_id,
        lambda: 2 if caller.is_gone else caller.interruptions,
        show,
        lambda text: caller.tell("warning", message=text),
    )


def _check(request: Json, _caller: _Caller) -> Json:
    from core import reports, tasks

    task_id, baseline = request["task"], None if request["baseline"] is None else tasks.named(request["baseline"])
    asked = {key: request[key] for key in ("fail_under", "against_previous")}
    gates = reports.check_gates(task_id, baseline_task_id=baseline.id if baseline else None, **asked)
    gates = gates or reports.check_gates(task_id, fail_under=1)
    return {"passed": all(gate.passed for gate in gates), "lines": reports.gate_lines(task_id, gates, failures=True)}


def _save(request: Json, _caller: _Caller) -> Json:
    from core import reports

    reports.write(request["task"], Path(request["path"]))
    return {}
