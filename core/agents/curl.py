"""Makes a connection from a pasted `curl` command."""

import base64
import re
from collections import defaultdict
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import parse_qsl, urlencode, urlsplit

from core.access import requires
from core.agents import paths, shell
from core.agents.body import read_json
from core.agents.connection import FORM, Connection, read_connection
from core.agents.keys import lift_keys
from core.agents.multipart import MULTIPART
from core.agents.presets import PRESETS
from core.agents.request_parts import (
    SESSION_NAME,
    SYSTEM_PROMPT_NAME,
    guess_marks,
    guess_session,
    is_system_message,
    parts_of,
    request_fields,
    with_parts,
)
from core.caller import Role
from core.errors import AssayError
from core.llm import MAIN_KEY
from core.llm.frames import parsed
from core.translations import msg

#: The presets whose path tells them, and whose settings a command shows.
_CONVERTED = (
    "openai-chat",
    "openai-responses",
    "dify",
    "coze",
    "fastgpt",
    "tencent-adp-v1",
    "tencent-adp-v2",
    "nexent",
)

_OPTIONS = {
    "header": "-H --header",
    "data": "-d --data --data-raw --data-binary --data-ascii",
    "encoded": "--data-urlencode",
    "json": "--json",
    "method": "-X --request",
    "user": "-u --user",
    "bearer": "--oauth2-bearer",
    "Cookie": "-b --cookie",
    "User-Agent": "-A --user-agent",
    "Referer": "-e --referer",
    "url": "--url",
    "form": "-F --form --form-string",
    "upload": "-T --upload-file",
    "unused": "-o --output -m --max-time --connect-timeout -x --proxy -w --write-out --retry --cacert --cert -E --key"
    " -c --cookie-jar --resolve --max-redirs --noproxy -D --dump-header -U --proxy-user",
}
_TAKES_VALUE = {flag: name for name, flags in _OPTIONS.items() for flag in flags.split()}
_NOT_OURS_TO_SEND = re.compile(r"sec-.*|content-length|accept-encoding|host|connection|priority|te|pragma|dnt|:.*")
# What documentation puts where the key goes.
_PLACEHOLDER = re.compile(r"\$\{?[A-Z][A-Z_ a-z]*\}?|\{.*\}|<.*>|%\w+%|your[\w -]*|(\w+-)?[x*.]{3,}", re.IGNORECASE)
#: The likeliest first. Beside any other of them, `prompt` is the system prompt.
_QUERY_NAMES = "query question q input message msg utterance content text ask inputs prompt"
_ONE_TIME_NAME = re.compile(
    r"(x-)?((request|message|trace|responseChatItem)[-_]?id|idempotency[-_]?key)", re.IGNORECASE
)
_INSTRUCTION = re.compile(r"\s*(you are an? |you're an? |act as |你是一|你是个)", re.IGNORECASE)


@dataclass(frozen=True)
class Pasted:
    connection: Connection
    keys: dict[str, str]
    #: The query that the command held, for a test message.
    query: str
    #: What the request's fields held in the command, by their labels, for undoing a guess.
    original: dict[str, Any] = field(default_factory=dict)

    def __repr__(self) -> str:
        return f"Pasted({self.connection!r})"


@requires(Role.ADMIN)
def from_curl(command: str) -> Pasted:
    url, method, headers, body = _request(_options(command))
    fields = {"url": url, "method": method, "headers": headers, "body": body}
    literal, keys = lift_keys(read_connection(fields))
    request, query, sessions = _with_variables(parts_of(literal))
    connection = read_connection(with_parts(literal, request) | guess_session(sessions, {}))
    connection = read_connection(
        connection.model_dump() | {"inputs": connection.unknown_variables, "marks": guess_marks(connection.body)}
    )
    keys = {name: key for name, key in keys.items() if not _PLACEHOLDER.fullmatch(key)}
    return Pasted(_as_preset(connection) or connection, keys, query, request_fields(literal))


def _options(command: str) -> dict[str, list[str]]:
    words = iter(shell.words(command.strip().strip("`").removeprefix("bash\n").removeprefix("$ ")))
    if next(words, "").lower() not in ("curl", "curl.exe"):
        raise AssayError("invalid_curl", msg("The command must start with curl. In a browser, choose “Copy as cURL”."))
    options = defaultdict(list)
    for word in words:
        if short := re.fullmatch(r"-[sSLkiNvgf]*([HdXubAeFTomxwEcDU])(.*)", word, re.DOTALL):
            options[_TAKES_VALUE[f"-{short[1]}"]].append(short[2] or next(words, ""))
        elif word in _TAKES_VALUE:
            options[_TAKES_VALUE[word]].append(next(words, ""))
        else:
            options["flag" if word.startswith("-") else "url"].append(word)
    if options["upload"] or any(data.startswith("@") for data in options["data"] + options["json"]):
        raise AssayError(
            "invalid_curl", msg("The command reads its body from a file. Paste one with its body as text.")
        )
    return options


def _request(options: dict[str, list[str]]) -> tuple[str, str, dict[str, str], Any]:
    url = next((word for word in options["url"] if "://" in word), "http://" + "".join(options["url"][:1]))
    url = re.sub(r"\\([\[\]{}])", r"\1", url)
    if login := re.match(r"\w+://([^/@]+)@", url):
        options["user"].append(login[1])
        url = url.replace(f"{login[1]}@", "", 1)
    lines = (line.partition(":") for line in options["header"])
    headers = {name.strip(): value.strip() for name, _colon, value in lines if name and value.strip()}
    headers = {name: value for name, value in headers.items() if not _NOT_OURS_TO_SEND.fullmatch(name.lower())}
    headers |= {name: value for name in ("Cookie", "User-Agent", "Referer") for value in options[name]}
    for user in options["user"]:
        headers["Authorization"] = f"Basic {base64.b64encode(user.encode()).decode()}"
    for token in options["bearer"]:
        headers["Authorization"] = f"Bearer {token}"
    encoded = (urlencode([pair.partition("=")[::2]]) for pair in options["encoded"])
    data = "&".join((*options["data"], *options["json"], *encoded))
    if {"-G", "--get"} & {*options["flag"]} and data:
        url, data = url + ("&" if "?" in url else "?") + data, ""
    kind = next((value for name, value in headers.items() if name.lower() == "content-type"), "")
    body: Any = data or None
    if options["form"]:
        fields = (field.partition("=") for field in options["form"])
        body = {name: "{{attachments}}" if value.startswith("@") else value.strip('"') for name, _, value in fields}
        headers = {name: value for name, value in headers.items() if name.lower() != "content-type"}
        headers["Content-Type"] = MULTIPART
    elif data.lstrip().startswith(("{", "[")) and data[:2] != "{{":
        # The shell lets a line break stand inside a string, and so do many servers.
        body = lenient if (lenient := parsed(data)) is not data else read_json(data, msg("Body"))
    elif "=" in data and (not kind or FORM in kind):
        body = dict(parse_qsl(data, keep_blank_values=True))
        headers |= {} if kind else {"Content-Type": FORM}
    return url, (options["method"] or ["POST" if data or options["form"] else "GET"])[-1].upper(), headers, body


def _with_variables(request: Any) -> tuple[Any, str, dict[paths.Place, Any]]:
    """Put variables where the query, history and session id seem to go. Also return the query and ids replaced."""
    query, sessions, texts = "", {}, []
    for place, value in list(paths.walk(request)):
        name = str(place[-1]) if place else ""
        if paths.at(request, place) is not value:
            continue
        if isinstance(value, list) and re.fullmatch(r"(chat_?)?history", name, re.IGNORECASE):
            if all(isinstance(item, dict) and "role" in item for item in value):
                request = paths.replaced(request, place, "{{history}}")
        elif isinstance(value, list) and name in ("messages", "input") and (last := _last_user_text(value)):
            standing = [item for item in value if paths.at(item, ("role",)) in ("system", "developer")]
            request, query = paths.replaced(request, place, [*standing, "{{messages}}"]), last
        elif _is_session(place, value):
            request, sessions[place] = paths.replaced(request, place, "{{session}}"), value
        elif _ONE_TIME_NAME.fullmatch(name) and isinstance(value, str):
            request = paths.replaced(request, place, "{{uuid}}")
        elif isinstance(value, str) and "{{" not in value and place[0] in ("body", "query"):
            texts.append((place, value))
    if texts and not query and not re.search(r"\{\{\s*(query|messages)", str(request)):
        place, query = min(texts, key=lambda text: _unlikeness(request, *text))
        request = paths.replaced(request, place, "{{query}}")
    return request, query, sessions


def _is_session(place: paths.Place, value: Any) -> bool:
    if len(place) < 2 or isinstance(value, dict | list | bool) or "{{secret" in str(value):
        return False
    name = str(place[-1])
    # A field named `conversation` may as well hold the text.
    is_text = not name.lower().endswith("id") and (" " in str(value) or not str(value).isascii())
    return place[0] == "path" or (bool(SESSION_NAME.fullmatch(name)) and not is_text)


def _last_user_text(messages: list[Any]) -> str | None:
    last = messages[-1] if messages else None
    text = paths.at(last, ("content",))
    return text if paths.at(last, ("role",)) == "user" and isinstance(text, str) else None


def _unlikeness(request: Any, place: paths.Place, value: str) -> tuple[bool, float, bool, int]:
    names, name = _QUERY_NAMES.split(), re.sub(r"[-_]", "", str(place[-1]).lower())
    is_system = is_system_message(request, place) or any(SYSTEM_PROMPT_NAME.fullmatch(str(part)) for part in place)
    plain_name = re.sub(r"^(user|chat|human)|(?<=.)text$", "", name)
    rank: float = names.index(plain_name) if plain_name in names else len(names)
    if rank < len(names) and name.startswith("user"):
        rank = 0
    if rank < len(names) and (not value or _INSTRUCTION.match(value)):
        # An example with a question in it says more than a name does.
        rank = len(names) - 0.5
    like_a_sentence = " " in value or not value.isascii()
    return is_system, rank, not like_a_sentence, -len(value)


def _as_preset(connection: Connection) -> Connection | None:
    """Convert to a known service's preset, which reads more of a reply than paths can. Return None in any doubt."""
    body, path = connection.body, urlsplit(connection.url).path.rstrip("/")
    found = [name for name in _CONVERTED if path.endswith(PRESETS[name].path)]
    if not found or not isinstance(body, dict):
        return None
    name = "fastgpt" if "fastgpt" in found and "model" not in body else found[0]
    preset, bot = PRESETS[name], body.get("bot_id") or body.get("agent_name")
    system = paths.compiled("messages[?@.role=='system'].content").find(body)
    own = {header.lower(): value for header, value in preset.headers.items()} | {"content-type": "application/json"}
    headers = {header: value for header, value in connection.headers.items() if own.get(header.lower()) != value}
    stream = bool(body.get("stream")) or body.get("response_mode") == "streaming"
    fields = {
        "preset": name,
        "url": connection.url.partition("?")[0] if preset.query else connection.url,
        "headers": headers,
        "inputs": connection.inputs,
        "model": body.get("model") if preset.needs_model else None,
        "prompt": (system or [body.get("instructions")])[0] if preset.needs_model else None,
        "bot": bot if preset.bot else None,
        "stream": None if preset.streaming == "always" else stream,
    }
    try:
        sent = read_connection(fields).body_template
        # Constants such as a temperature, or Dify's inputs, go on being sent.
        kept = {part: value for part, value in body.items() if part not in sent or isinstance(sent[part], dict)}
        kept = {part: value for part, value in kept.items() if value not in ({}, [], "", None)}
        kept.pop("previous_response_id", None)
        made = read_connection(fields | {"parameters": kept})
    except AssayError:
        return None
    # The preset sends the main key in its own way, which must be the way that the command did.
    uses_main_key = MAIN_KEY in connection.key_names
    in_body = not preset.headers and "{{secret}}" in body.values()
    as_bearer = "Bearer {{secret}}" in connection.headers.values()
    return made if not uses_main_key or in_body or as_bearer else None
