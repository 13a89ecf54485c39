import json
import zipfile

import pytest
from aiohttp import web
from openpyxl import load_workbook

from core import annotation, reports, sets, tasks
from core.annotation import results, shared_cases
from core.errors import AssayError
from core.verdicts import ScoreState
from tests.support.pictures import BLUE, GREEN, PDF, RED, data_url, decoded, held, images_in, zipped
from tests.support.tasks import chat_agent, judge, run_task, write_task

pytestmark = pytest.mark.usefixtures("engine")
NAMES = {RED: "red", GREEN: "green", BLUE: "blue"}
GOOD = '{"score": 1, "reason": "right", "winner": "a"}'


def case(picture, **more):
    attached = picture and data_url(picture, name=f"{NAMES[picture]}.png")
    return {"query": "Which colour?", "reference": NAMES.get(picture, "none"), "attachments": attached} | more


def colour(body):
    return " ".join(NAMES[each] for each in images_in(body["messages"][-1])) or "none"


def results_of(task):
    return list(results.stream(task.id, results.ResultFilter()))


def text_of(request):
    content = request["messages"][0]["content"]
    return content if isinstance(content, str) else content[0]["text"]


def test_agent_and_judges_get_the_images_of_the_conversation_so_far(tmp_path, chat_server):
    bot, model, pair = chat_server(colour), chat_server(lambda body: GOOD), chat_server(lambda body: GOOD)
    cases = [case(RED, session_id="s"), case(None, session_id="s"), case(GREEN, session_id="s")]
    pairwise = {"model": {"url": pair.url, "model": "m"}}
    variants = [chat_agent(bot), chat_agent(chat_server(lambda body: "no idea"), "other")]
    task = run_task(tmp_path, cases, variants=variants, evaluators=[judge(model)], pairwise=pairwise, concurrency=1)
    assert [each.output for each in results_of(task) if each.variant == 0] == ["red", "none", "green"]
    assert [images_in(message) for message in bot.requests[-1]["messages"][::2]] == [[RED], [], [GREEN]]
    for server in (model, pair):
        assert sorted(map(colour, server.requests)) == ["red"] * 4 + ["red green"] * 2
        assert all("red.png" in text_of(each) and "base64" not in text_of(each) for each in server.requests)


def test_a_model_that_refuses_images_gives_evaluator_errors_unless_told_to_do_without(tmp_path, chat_server):
    def text_only(body):
        if isinstance(body["messages"][0]["content"], str):
            return GOOD
        return web.json_response({"error": {"message": "unknown variant `image_url`, expected `text`"}}, status=400)

    model = chat_server(text_only)
    judges = [judge(model, "sees"), judge(model, "blind", attachments=False)]
    task = run_task(tmp_path, [case(RED, output=f"red {n}") for n in range(25)], evaluators=judges)
    assert task.status == "completed"
    for result in results_of(task):
        assert (result.machine, result.scores[0].state, result.scores[1].score) == ("unscored", ScoreState.ERROR, 1)
        assert "refused the attachments" in str(result.scores[0].error)


def test_a_data_url_in_an_answer_reaches_a_judge_as_an_image_and_never_as_text(tmp_path, chat_server):
    model, blind = chat_server(lambda body: GOOD), chat_server(lambda body: GOOD)
    judges = [judge(model), judge(blind, "blind", attachments=False)]
    run_task(tmp_path, [case(None, output=f"Here: ![chart]({data_url(BLUE)})")], evaluators=judges)
    assert [colour(server.requests[0]) for server in (model, blind)] == ["blue", "none"]
    assert all("![chart]([image 1])" in text_of(server.requests[0]) for server in (model, blind))


def test_a_score_names_the_files_that_its_judge_could_not_read(tmp_path, chat_server):
    word = zipped(tmp_path / "a.docx", {"word/document.xml": "<w/>"}).read_bytes()
    attached, model = (
        [data_url(word, name="terms.docx"), data_url(PDF, name="bill.pdf")],
        chat_server(lambda body: GOOD),
    )
    [result] = results_of(run_task(tmp_path, [case(None, output="a", attachments=attached)], evaluators=[judge(model)]))
    assert str(result.scores[0].reason) == "right\nThe judge can't read, and wasn't shown: terms.docx"
    assert decoded(model.requests[0]["messages"][0]["content"][1]["file"]["file_data"]) == PDF


def test_an_agent_that_cannot_carry_them_is_refused_by_name_before_any_call(tmp_path, chat_server):
    server = chat_server(colour)
    plain = {"name": "old bot", "agent": {"url": server.url, "body": {"q": "{{query}}"}}}
    cases = [case(RED, kind="picture"), case(None, kind="text")]
    draft, keyring = tasks.read_task_file(write_task(tmp_path, cases, variants=[chat_agent(server), plain]))
    for action in (tasks.estimate, tasks.try_cases, lambda draft: tasks.start(draft, keyring=keyring)):
        with pytest.raises(AssayError, match=r"old bot: .*red\.png.*\{\{attachments\}\}"):
            action(draft)
    assert not server.requests
    assert (
        tasks.estimate(draft.model_copy(update={"filter": tasks.CaseFilter(column="kind", values=["text"])})).cases == 1
    )


def test_a_text_column_of_that_name_still_fills_the_variable(tmp_path, chat_server):
    server = chat_server(lambda body: body["files"])
    agent = {
        "url": server.url,
        "body": {"files": "{{attachments}}"},
        "output": {"answer": "$.choices[0].message.content"},
    }
    rule = {"name": "same", "rules": [{"op": "equals", "value": "{{attachments}}"}]}
    cases = [{"query": "q", "attachments": "see the mail"}]
    [result] = results_of(run_task(tmp_path, cases, variants=[{"name": "a", "agent": agent}], evaluators=[rule]))
    assert (result.output, result.machine, result.attachments) == ("see the mail", "pass", ())


def test_a_scenarios_attachments_go_with_its_first_message(tmp_path, chat_server):
    bot, model = chat_server(colour), chat_server(lambda body: GOOD)
    user = chat_server(lambda body: '{"message": "and now?", "done": false}')
    played = {"model": {"url": user.url, "model": "u"}, "max_turns": 2}
    [result] = results_of(
        run_task(tmp_path, [case(RED)], variants=[chat_agent(bot)], user=played, evaluators=[judge(model)])
    )
    assert [(turn.output, len(turn.attachments)) for turn in result.transcript] == [("red", 1), ("none", 0)]
    assert (colour(model.requests[0]), colour(user.requests[0]), "red.png" in text_of(user.requests[0])) == (
        "red",
        "none",
        True,
    )


def test_a_service_gets_their_content(tmp_path, serve):
    async def score(request):
        given = await request.json()
        return web.json_response({"score": NAMES[decoded(given["attachments"][0]["data_url"])] == given["output"]})

    task = run_task(
        tmp_path, [case(RED, output="red"), case(BLUE, output="red")], evaluators=[{"name": "s", "url": serve(score)}]
    )
    assert [each.machine for each in results_of(task)] == ["pass", "fail"]


def test_the_picture_tells_cases_with_one_query_apart(tmp_path):
    first = run_task(tmp_path, [case(each, output="?", reference="x") for each in (RED, GREEN)])
    second = run_task(tmp_path, [case(each, output="?", reference="x") for each in (BLUE, GREEN, RED)], set_name="more")
    assert dict(shared_cases.pair(second.id, first.id).places) == {1: 1, 2: 0}
    kept = annotation.add_to_set(second.id, [each.id for each in results_of(second)], "Kept", keep_duplicates=False)
    assert [len(each.attachments) for each in sets.cases(kept.set_id).cases] == [1, 1, 1]
    assert held(kept.set_id) == {"Which colour?": [RED]}


def test_downloads_show_or_name_them(tmp_path):
    link = "https://files.example/a.pdf"
    task = run_task(tmp_path, [case(None, output="a", attachments=link), case(BLUE, output="blue")])
    for extension in ("xlsx", "html", "jsonl", "csv"):
        reports.write(task.id, tmp_path / f"out.{extension}")
    sheet = load_workbook(tmp_path / "out.xlsx")["Results"]
    [picture], column = sheet._images, [cell.value for cell in sheet[1]].index("Attachments")
    assert (picture.anchor._from.row, picture.anchor._from.col, sheet.cell(2, column + 1).value) == (2, column, link)
    [linked, blue] = [json.loads(line)["attachments"][0] for line in (tmp_path / "out.jsonl").read_text().splitlines()]
    assert (linked["url"], blue["name"], blue["media_type"]) == (link, "blue.png", "image/png")
    with zipfile.ZipFile(tmp_path / "out.xlsx") as archive:
        assert f"/attachments/{blue['sha256']}" in archive.read("xl/drawings/_rels/drawing1.xml.rels").decode()
    page = (tmp_path / "out.html").read_text()
    assert f'src="{data_url(BLUE)}"' in page and f'src="{link}' not in page
    assert "blue.png" in (tmp_path / "out.csv").read_text()
