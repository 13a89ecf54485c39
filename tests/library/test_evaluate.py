"""`assay.evaluate`, whose engine is a real child of the tests' process."""

import asyncio
import re
import signal
import subprocess
import sys
import textwrap

import pandas
import pytest

import assay
from core import evaluators, tasks
from core.errors import AssayError
from core.settings import ROOT
from tests.support.pictures import PDF, RED, images_in
from tests.support.tasks import judge
from tests.support.waiting import until

pytestmark = pytest.mark.usefixtures("tables")

EQUALS = {"name": "exact", "rules": [{"op": "equals"}]}
SUMS = [{"query": f"{n} + {n}", "reference": 2 * n} for n in range(12)]


def add(query):
    return sum(map(int, query.split("+")))


def script(folder, text, *arguments):
    (folder / "run.py").write_text(textwrap.dedent(text), encoding="utf-8")
    command = [sys.executable, "-c", f"import sys, runpy; sys.path += ['.', {str(ROOT)!r}]; runpy.run_path('run.py')"]
    return subprocess.Popen(
        [*command, *arguments], cwd=folder, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def printed(process):
    out, err = process.communicate(timeout=240)
    assert process.returncode == 0, err
    return out


def test_the_library_has_few_names():
    assert sorted(assay.__all__) == ["AssayError", "Report", "evaluate", "evaluate_async", "main"]


@pytest.mark.parametrize("page", ["README.md", "README.zh.md"])
def test_the_first_python_example_runs(tmp_path, page):
    example = re.search(r"^```python\n(.*?)^```", (ROOT / page).read_text(encoding="utf-8"), re.MULTILINE | re.DOTALL)[
        1
    ]
    assert "100.0%" in printed(script(tmp_path, example))


def test_a_report_its_results_and_its_gates(tmp_path, chat_server):
    def old(query):
        return add(query)

    async def new(query):
        if (total := add(query)) == 0:
            raise ValueError("Nothing to add")
        return {"output": total + (total > 6), "tool_calls": ["add"], "tokens": 3, "fields": {"kind": "sum"}}

    def short(output, reference, note=None):
        return {"score": len(output) <= len(reference), "reason": note}

    first = assay.evaluate(old, SUMS, [EQUALS], name="release 1")
    assert (first.name, first.pass_rate, first.check()) == ("release 1", 1, None)
    marks = chat_server(lambda body: '{"reason": "r", "score": 1}')
    kinds = {"name": "kind", "rules": [{"op": "equals", "of": "{{kind}}", "value": "sum"}], "report_only": True}
    report = assay.evaluate({"old": old, "new": new}, SUMS, [EQUALS, short, judge(marks), kinds], concurrency=2)

    assert (report.name, report.pass_rate, report.url) == ("new", 0.25, "http://127.0.0.1:8501/reports?task=2")
    document = report.to_dict()
    assert [variant["passed"] for variant in document["variants"]] == [12, 3]
    assert document["comparisons"][0]["conclusion"] == "worse"
    assert [variant["evaluators"]["kind"]["errors"] for variant in document["variants"]] == [12, 0]
    broken, answered = [result for result in report.results if result["variant"] == "new"][:2]
    assert (broken["error_kind"], broken["verdict"]) == ("exception", "fail")
    assert re.match(r"ValueError: Nothing to add\n\nTraceback .*\n  File .*test_evaluate.py", broken["error"])
    assert (answered["tool_calls"][0]["name"], answered["tokens"], answered["fields"]) == ("add", 3, {"kind": "sum"})
    assert report.to_pandas().groupby("variant")["exact.score"].sum().to_dict() == {"old": 12, "new": 3}

    report.check(fail_under=0.25)
    with pytest.raises(
        AssertionError, match=r"(?s)required 80%.*Not passed: 4 \+ 4 → 9\n    exact: ✗.*reports\?task=2"
    ):
        report.check(fail_under=0.8)
    with pytest.raises(AssertionError, match=r"Broken: 11 \+ 11|Broken: 4 \+ 4 → 9"):
        report.check(baseline="release 1")
    with pytest.raises(assay.AssayError, match="Did you mean “release 1”"):
        report.check(baseline="release")
    # Its engine has made way for the later one's, and is started again.
    first.save(tmp_path / "first.xlsx")
    assert (tmp_path / "first.xlsx").stat().st_size


def test_a_dataframe_of_conversations_with_hooks():
    carts = {}

    def setup(session):
        carts[session] = []
        return {"cart": session}

    def answer(query, history, cart):
        carts[cart].append(query)
        return len(history)

    def whole(state):
        return state == ["a", "b"]

    frame = pandas.DataFrame({"session_id": ["s", "s", None], "query": ["a", "b", "c"], "reference": [0, 2, None]})
    scoring = [EQUALS, {"python": whole, "scope": "conversation"}]
    hooks = {"setup": setup, "state": lambda cart: carts[cart], "teardown": lambda cart: carts.pop(cart)}
    report = assay.evaluate(answer, frame, scoring, **hooks)

    seen = [(each["reference"], each["output"], each["state"], each["verdict"]) for each in report.results]
    assert seen == [("0", "0", None, "pass"), ("2", "2", ["a", "b"], "pass"), (None, "0", ["c"], "fail")]
    assert carts == {}


@pytest.mark.parametrize(
    ("agent", "cases", "keys", "said"),
    [
        (add, ["1 + 1"], {}, "Case 1 is not a dict"),
        (42, SUMS, {}, "can't be called"),
        (add, "missing.xlsx", {}, "missing.xlsx can't be opened"),
        (add, SUMS, {"repeat": 2}, "Did you mean “repeats”"),
        (lambda query, citty: query, [{"query": "a", "city": "b"}], {}, "Did you mean “city”"),
        (add, SUMS, {"evaluators": [lambda outptu: 1]}, "Did you mean “output”"),
    ],
)
def test_a_slip_is_refused_before_any_call(agent, cases, keys, said):
    with pytest.raises(assay.AssayError, match=said):
        assay.evaluate(agent, cases, **keys)
    assert tasks.count() == 0


def test_coroutines_run_on_the_callers_loop_and_cancelling_pauses():
    async def main():
        loop, asked, enough, released = asyncio.get_running_loop(), [], asyncio.Event(), asyncio.Event()

        async def answer(query):
            assert asyncio.get_running_loop() is loop
            asked.append(query)
            if len(asked) == 4:
                enough.set()
                await released.wait()
            return add(query)

        keys = {"name": "sums", "concurrency": 1}
        running = asyncio.create_task(assay.evaluate_async(answer, SUMS, [EQUALS], **keys))
        await enough.wait()
        running.cancel()
        await asyncio.to_thread(until, lambda: tasks.named("sums").status == "paused")
        await asyncio.sleep(1)
        released.set()
        with pytest.raises(asyncio.CancelledError):
            await running
        with pytest.raises(assay.AssayError, match="began with other cases"):
            await assay.evaluate_async(answer, SUMS[1:], [EQUALS], name="other", resume="sums")
        return await assay.evaluate_async(answer, SUMS, [EQUALS], resume=True, **keys), asked

    report, asked = asyncio.run(main())
    assert (report.name, report.pass_rate, asked) == ("sums", 1, [case["query"] for case in SUMS])


STOPPED = """
    import assay, os, sys, threading

    def answer(query):
        with open("asked", "a") as asked:
            print(query, file=asked)
        if query == "3" and len(sys.argv) == 1:
            threading.Event().wait()
        return query

    cases = [{"query": str(n), "reference": str(n)} for n in range(6)]
    resume = sys.argv[1] if len(sys.argv) > 1 else False
    print(assay.evaluate(answer, cases, [lambda output: True], name="echo", concurrency=1, resume=resume).pass_rate)
"""


@pytest.mark.parametrize("how", ["kill", "Ctrl-C twice"])
def test_a_caller_that_stops_leaves_a_task_to_resume_by_name(tmp_path, how):
    process = script(tmp_path, STOPPED)
    until(lambda: tasks.count() and tasks.progress(1).done == 3 and "3" in (tmp_path / "asked").read_text())
    process.send_signal(signal.SIGKILL if how == "kill" else signal.SIGINT)
    until(lambda: tasks.get(1).status == "paused")
    process.send_signal(signal.SIGINT)
    # The pipes close only once the engine has gone too.
    _out, err = process.communicate(timeout=120)
    assert how == "kill" or ("with resume='echo'" in err and "KeyboardInterrupt" in err)

    with pytest.raises(AssayError, match=r"call assay\.evaluate as before, with resume='echo'"):
        tasks.resume(1)
    assert printed(script(tmp_path, STOPPED, "echo")) == "1.0\n"
    assert (tmp_path / "asked").read_text().split() == ["0", "1", "2", "3", "3", "4", "5"]


def test_the_callers_process_is_left_alone(tmp_path, monkeypatch):
    for name in ("core", "api", "cli"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text("OWN = True")
    (tmp_path / "yaml.py").write_text("raise ImportError")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setenv("HTTP_PROXY", "socks5://127.0.0.1:9")
    monkeypatch.setenv("NO_PROXY", "")
    monkeypatch.setenv("no_proxy", "")
    checked = """
        import logging, os, signal, sys

        def state():
            handlers = [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)]
            return [*sys.path], handlers, [*logging.root.handlers], logging.root.level, dict(os.environ), sys.stdout

        before, seen = state(), []
        import assay

        def answer(query):
            import core
            seen.append(state())
            print("Printing does no harm")
            return core.OWN

        report = assay.evaluate(answer, [{"query": "a", "reference": "true"}], [{"rules": [{"op": "equals"}]}])
        assert seen == [before] == [state()]
        print(report.pass_rate, sys.modules.keys() & {"api", "cli", "pydantic", "sqlalchemy", "core.settings"})
    """
    assert printed(script(tmp_path, checked)) == "Printing does no harm\n1.0 set()\n"


def test_a_judge_that_is_down_raises_and_says_how_to_go_on(chat_server):
    marks = chat_server(lambda body: '{"reason": "r", "score": 1}', key="sk-right-0123456789abcdef")

    def run(key, **keys):
        model = {"url": marks.url, "model": "m", "headers": {"Authorization": f"Bearer {key}"}}
        return assay.evaluate(add, SUMS, [{"template": "correctness", "model": model}], **keys)

    with pytest.raises(assay.AssayError, match=r"(?s)The key was refused.*resume='add'") as stopped:
        run("sk-wrong-0123456789abcdef")
    assert stopped.value.code == "unfinished"
    assert (run(marks.key, resume=True).pass_rate, tasks.count()) == (1, 1)


def test_a_server_rescores_what_a_function_answered(engine):
    assay.evaluate(add, SUMS, [lambda output: True])
    stored = evaluators.create("exact", evaluators.Rules(rules=[{"op": "equals"}]))
    tasks.rescore(1, [*tasks.get(1).draft.evaluators, tasks.EvaluatorDraft(version_id=stored.id)])
    assert (tasks.wait(1).status, tasks.tallies(1)[0].passed) == ("completed", 12)
    with pytest.raises(AssayError, match="which a server never does"):
        tasks.run_again(1)


def test_a_notebook_gets_a_progress_bar_and_a_drawn_report(tmp_path):
    import nbformat
    from nbclient import NotebookClient

    cells = [
        f"import sys; sys.path.append({str(ROOT)!r}); import assay\nasync def answer(query): return query",
        "assay.evaluate({'<b>x</b>': answer}, [{'query': 'a'}], [lambda output: True])",
        "(await assay.evaluate_async(answer, [{'query': 'a'}], [lambda output: False])).pass_rate",
    ]
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    NotebookClient(book, timeout=240, resources={"metadata": {"path": str(tmp_path)}}).execute()

    bar, report = (output["data"]["text/html"] for output in book.cells[1].outputs)
    assert '<progress value="1" max="1">' in bar
    assert ("100.0%" in report, "/reports?task=1" in report, "<b>x</b>" in report + bar) == (True, True, False)
    assert book.cells[2].outputs[-1]["data"]["text/plain"] == "0.0"


def test_a_function_and_a_scorer_get_attachments_as_bytes(tmp_path, monkeypatch):
    def answer(attachments, history, messages):
        earlier = [file["data"] for message in history for file in message.get("attachments", ())]
        heard.append((earlier, [(file["name"], file["data"]) for file in attachments], images_in(messages[0])))
        return "seen"

    def has_picture(attachments):
        return attachments[0]["data"] == RED

    monkeypatch.chdir(tmp_path)
    (tmp_path / "red.png").write_bytes(RED)
    (tmp_path / "bill.pdf").write_bytes(PDF)
    turns, heard = [{"attachments": "red.png"}, {"attachments": [tmp_path / "bill.pdf"]}], []
    cases = [{"session_id": "s", "query": "q"} | turn for turn in turns]
    report = assay.evaluate(answer, cases, [has_picture])
    assert heard == [([], [("red.png", RED)], [RED]), ([RED], [("bill.pdf", PDF)], [RED])]
    assert [(each["attachments"][0]["name"], each["verdict"]) for each in report.results] == [
        ("red.png", "pass"),
        ("bill.pdf", "fail"),
    ]
    with pytest.raises(assay.AssayError, match=r"add: .* a parameter named attachments"):
        assay.evaluate(add, cases, [EQUALS])
