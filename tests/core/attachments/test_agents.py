"""Each service gets an attachment as it wants it. Where its SDK is installed, that checks the request's shape."""

import json
from base64 import b64decode, b64encode

import pytest
from a2a.compat.v0_3 import types as old_a2a
from a2a.types import Message as A2aMessage
from ag_ui.core import RunAgentInput
from aiohttp import web
from anthropic.types import DocumentBlockParam, ImageBlockParam
from google.protobuf.json_format import ParseDict
from openai.types.chat import ChatCompletionContentPartParam
from openai.types.responses import ResponseInputContentParam
from pydantic import TypeAdapter

from core import agents, attachments, loop
from core.answers import Answer, Question
from core.errors import AssayError
from core.llm import Access, CallError, Fault
from tests.support.pictures import GREEN, PDF, RED, data_url, decoded

NOTE = '订单 "A1" 已经发货，\n请注意查收。'
LINK = "https://files.example/a.jpg"


def based(data):
    return b64encode(data).decode()


class Service:
    """Keeps each request, gives an id for an upload, and refuses the rest, which is all that these tests need."""

    def __init__(self, serve):
        self.url, self.bodies, self.forms, self.reply = serve(self.handle), [], [], {}
        self.uploaded = lambda: {"id": (name := f"f{len(self.forms)}"), "code": 0, "data": {"id": name}}

    async def handle(self, request):
        if request.method == "GET":
            return web.Response(status=404)
        if request.content_type == "multipart/form-data":
            fields = [
                (name, value if isinstance(value, str) else (value.filename, value.content_type, value.file.read()))
                for name, value in (await request.post()).items()
            ]
            self.forms.append((request.path, request.headers.get("Authorization"), fields))
            return web.json_response(self.uploaded())
        self.bodies.append(await request.json())
        return web.json_response(self.reply, status=400)

    def ask(self, *files, path="", earlier=(), **settings):
        connection, _keys = agents.from_task_file({"url": self.url + path, "retries": 0} | settings)
        question = Question("what is it?", session="s", attachments=files)
        if earlier:
            before = Question("first", session="s", attachments=earlier).answered(Answer(output="ok"))
            question = Question(**vars(before) | {"query": question.query, "attachments": files})

        async def ask():
            async with agents.AgentClient(connection, Access({"secret": "sk-12345678"})) as client:
                try:
                    return await client.ask(question)
                except CallError as error:
                    return error

        self.outcome = loop.run(ask())
        return self.bodies[-1] if self.bodies else None


@pytest.fixture
def service(serve, tables):
    return Service(serve)


@pytest.fixture
def files(tables):
    given = {"shot.txt": RED, "bill.pdf": PDF, "note.txt": NOTE.encode("gb18030")}
    return (*(attachments.upload(name, data) for name, data in given.items()), attachments.link(LINK))


def test_openai_gets_content_parts_and_the_stored_request_only_names_them(service, files):
    body = service.ask(
        *files, earlier=(attachments.upload("a.png", GREEN),), preset="openai-chat", model="m", prompt="p"
    )
    system, first, answer, last = (message["content"] for message in body["messages"])
    assert (system, answer, first[0]["text"], decoded(first[1]["image_url"]["url"])) == ("p", "ok", "first", GREEN)
    assert TypeAdapter(list[ChatCompletionContentPartParam]).validate_python(last) == [
        {"type": "text", "text": "what is it?"},
        {"type": "image_url", "image_url": {"url": data_url(RED)}},
        {"type": "file", "file": {"filename": "bill.pdf", "file_data": data_url(PDF, "application/pdf")}},
        {"type": "text", "text": f"[note.txt]\n{NOTE}"},
        {"type": "image_url", "image_url": {"url": LINK}},
    ]
    stored = service.outcome.exchange["request"]["body"]
    assert files[0].sha256 in stored and "shot.txt" in stored and based(RED)[:40] not in stored


def test_responses_get_input_parts(service, files):
    [message] = service.ask(*files, preset="openai-responses", model="m")["input"]
    parts = TypeAdapter(list[ResponseInputContentParam]).validate_python(message["content"])
    assert [part["type"] for part in parts] == ["input_text", "input_image", "input_file", "input_text", "input_image"]
    assert (decoded(parts[1]["image_url"]), decoded(parts[2]["file_data"])) == (RED, PDF)


def test_anthropic_gets_blocks_before_the_question(service, files):
    *blocks, question = service.ask(*files, preset="anthropic", model="m")["messages"][0]["content"]
    sources = [
        each["source"] for each in TypeAdapter(list[ImageBlockParam | DocumentBlockParam]).validate_python(blocks)
    ]
    assert [source.get("data") or source["url"] for source in sources] == [based(RED), based(PDF), NOTE, LINK]
    assert (sources[0]["media_type"], question["text"]) == ("image/png", "what is it?")


def test_a2a_gets_file_parts_in_either_version(service, files):
    service.reply = {"error": {"code": -32601, "message": "no such method"}}
    service.ask(files[0], files[3], preset="a2a")
    new, old = (body["params"]["message"] for body in service.bodies)
    _text, picture, link = ParseDict(new, A2aMessage()).parts
    assert (picture.raw, picture.media_type, picture.filename, link.url) == (RED, "image/png", "shot.txt", LINK)
    _text, picture, link = (part.root for part in old_a2a.Message.model_validate(old).parts)
    assert (b64decode(picture.file.bytes), picture.file.mime_type, link.file.uri) == (RED, "image/png", LINK)


def test_ag_ui_gets_parts_with_the_history(service, files):
    first, _answer, last = RunAgentInput.model_validate(
        service.ask(files[1], earlier=files[:1], preset="ag-ui")
    ).messages
    assert [(m.content[1].type, m.content[1].source.value) for m in (first, last)] == [
        ("image", based(RED)),
        ("document", based(PDF)),
    ]


def test_services_that_keep_the_history_get_this_turns_alone(service, files):
    own = {"earlier": files[1:2], "bot": "b"}
    assert service.ask(files[0], preset="google-adk", **own)["newMessage"]["parts"][1:] == [
        {"inlineData": {"mimeType": "image/png", "data": based(RED)}}
    ]
    parts = [{"type": "text", "text": "what is it?"}, {"type": "image_url", "image_url": {"url": data_url(RED)}}]
    assert [each["content"] for each in service.ask(files[0], preset="langgraph", **own)["input"]["messages"]] == [
        parts
    ]
    assert [each["content"] for each in service.ask(files[0], preset="fastgpt", earlier=files[:1])["messages"]] == [
        parts
    ]


@pytest.mark.parametrize("preset", ["dify", "dify-workflow"])
def test_dify_gets_an_upload_first(service, files, preset):
    body = service.ask(files[0], files[1], files[3], preset=preset, path="/gateway/v1")
    fields = [("user", body["user"]), ("file", ("shot.txt.png", "image/png", RED))]
    assert service.forms[0] == ("/gateway/v1/files/upload", "Bearer sk-12345678", fields)
    assert body["files"] == [
        {"type": "image", "transfer_method": "local_file", "upload_file_id": "f1"},
        {"type": "document", "transfer_method": "local_file", "upload_file_id": "f2"},
        {"type": "image", "transfer_method": "remote_url", "url": LINK},
    ]


def test_coze_gets_an_upload_first_and_its_refusal_is_an_error(service, files):
    [message] = service.ask(files[1], files[3], preset="coze", bot="7")["additional_messages"]
    assert service.forms == [
        ("/v1/files/upload", "Bearer sk-12345678", [("file", ("bill.pdf", "application/pdf", PDF))])
    ]
    assert (message["content_type"], json.loads(message["content"])) == (
        "object_string",
        [
            {"type": "text", "text": "what is it?"},
            {"type": "file", "file_id": "f1"},
            {"type": "image", "file_url": LINK},
        ],
    )
    service.uploaded = lambda: {"code": 4100, "msg": "authentication is invalid"}
    service.ask(files[1], preset="coze", bot="7")
    assert (service.outcome.kind, len(service.bodies)) == (Fault.auth, 1)


def test_any_http_agent_gets_them_as_a_variable(service, files):
    template = {"q": "{{query}}", "files": "{{attachments}}", "history": "{{history}}"}
    body = service.ask(files[0], files[3], earlier=files[1:2], body=template)
    assert body["files"] == [
        {"name": "shot.txt", "media_type": "image/png", "data_url": data_url(RED)},
        {"name": "a.jpg", "media_type": "image/jpeg", "data_url": None, "url": LINK},
    ]
    assert decoded(body["history"][0]["attachments"][0]["data_url"]) == PDF
    assert service.ask(body=template)["files"] == []
    assert decoded(service.ask(files[0], body={"m": "{{messages}}"})["m"][0]["content"][1]["image_url"]["url"]) == RED


def test_a_pasted_form_is_sent_as_multipart(service, files):
    pasted = agents.from_curl(f"curl {service.url}/ask -F 'question=hello there' -F 'file=@\"/tmp/a.png\"'").connection
    service.ask(*files[:2], body=pasted.body, headers=pasted.headers)
    service.ask(body=pasted.body, headers=pasted.headers)
    sent = [("file", ("shot.txt.png", "image/png", RED)), ("file", ("bill.pdf", "application/pdf", PDF))]
    assert [form[2] for form in service.forms] == [[("question", "what is it?"), *sent], [("question", "what is it?")]]


def test_a_query_cannot_call_up_another_cases_attachment(service, files):
    marker = attachments.base64_of(files[1])
    assert service.ask(files[0], body={"q": marker, "files": "{{attachments}}"})["q"] == marker


@pytest.mark.parametrize(
    "settings",
    [
        {"body": {"q": "{{query}}", "h": "{{history}}"}},
        {
            "body": {"q": "{{query}}", "f": "{{attachments}}"},
            "headers": {"Content-Type": "application/x-www-form-urlencoded"},
        },
        {"preset": "tencent-adp-v2"},
        {"preset": "fastgpt"},
    ],
)
def test_a_connection_with_no_place_for_one_is_refused_and_sends_nothing(service, files, settings):
    connection, _keys = agents.from_task_file({"url": service.url} | settings)
    with pytest.raises(AssayError, match="bill"):
        agents.try_agent(connection, Question("q", attachments=files[1:2]))
    assert service.ask(files[1], **settings) is None
