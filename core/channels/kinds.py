"""The kinds of channel: what each service is sent, and how it says that it took it."""

import hmac
import json
import time
from base64 import b64encode
from collections.abc import Callable
from dataclasses import dataclass
from html import escape
from typing import Any

from yarl import URL

from core.channels.message import ChannelMessage, inert
from core.translations import Message, msg, verbatim

MAIL, WEBHOOK = "email", "webhook"
#: WeCom takes 2,048 bytes of text, and a section of Slack's 3,000 characters. The others take more.
WECOM_BYTES, SLACK_BYTES, MOST_BYTES = 2_048, 3_000, 4_000

Json = dict[str, Any]


@dataclass(frozen=True)
class ChannelKind:
    name: Message
    #: Where its URL is to be had.
    hint: Message
    #: Gives the URL and the body, from the message, the stored URL and the signing secret. E-mail has none.
    request: Callable[[ChannelMessage, URL, str], tuple[URL, Json]] | None = None
    #: Reads the body of a 2xx reply.
    accepted: Callable[[str], bool] = lambda reply: True
    signs: bool = False


def _feishu(message: ChannelMessage, url: URL, secret: str) -> tuple[URL, Json]:
    body = {"msg_type": "text", "content": {"text": message.text(MOST_BYTES)}}
    seconds = str(int(time.time()))
    return url, body | ({"timestamp": seconds, "sign": _signed(f"{seconds}\n{secret}", "")} if secret else {})


def _dingtalk(message: ChannelMessage, url: URL, secret: str) -> tuple[URL, Json]:
    milliseconds = str(int(time.time() * 1000))
    if secret:
        url = url.update_query(timestamp=milliseconds, sign=_signed(secret, f"{milliseconds}\n{secret}"))
    return url, {"msgtype": "text", "text": {"content": message.text(MOST_BYTES)}, "at": {"isAtAll": False}}


def _wecom(message: ChannelMessage, url: URL, _secret: str) -> tuple[URL, Json]:
    return url, {"msgtype": "text", "text": {"content": message.text(WECOM_BYTES)}}


def _slack(message: ChannelMessage, url: URL, _secret: str) -> tuple[URL, Json]:
    parts: list[Json] = [
        {"type": "plain_text", "text": message.text(SLACK_BYTES, link=False), "emoji": False},
        {"type": "mrkdwn", "text": f"<{escape(message.url, quote=False)}>"},
    ]
    blocks = [{"type": "section", "text": part} for part in parts]
    return url, {"text": escape(inert(message.title), quote=False), "mrkdwn": False, "blocks": blocks}


def _teams(message: ChannelMessage, url: URL, _secret: str) -> tuple[URL, Json]:
    # A TextBlock would be read as Markdown.
    lines = [
        {"type": "RichTextBlock", "inlines": [{"type": "TextRun", "text": line}]}
        for line in message.text(MOST_BYTES, link=False).split("\n")
    ]
    link = {"type": "Action.OpenUrl", "title": "Assay", "url": message.url}
    card = {"type": "AdaptiveCard", "version": "1.2", "body": lines, "actions": [link]}
    attachment = {"contentType": "application/vnd.microsoft.card.adaptive", "contentUrl": None, "content": card}
    return url, {"type": "message", "attachments": [attachment]}


def _signed(key: str, text: str) -> str:
    return b64encode(hmac.digest(key.encode(), text.encode(), "sha256")).decode()


def _fields(reply: str) -> Json:
    try:
        parsed = json.loads(reply)
    except (ValueError, RecursionError):
        return {}
    return parsed if isinstance(parsed, dict) else {}


def _no_refusal(reply: str) -> bool:
    fields = _fields(reply)
    return (
        fields.get("errcode") in (None, 0, "0") and fields.get("ok") is not False and fields.get("success") is not False
    )


KINDS: dict[str, ChannelKind] = {
    "feishu": ChannelKind(
        msg("Feishu"),
        msg("In the group's settings, add a custom bot and copy its webhook URL. If it asks for a keyword, use Assay."),
        _feishu,
        lambda reply: (fields := _fields(reply)).get("code", fields.get("StatusCode")) == 0,
        signs=True,
    ),
    "dingtalk": ChannelKind(
        msg("DingTalk"),
        msg("In the group's settings, add a custom bot and copy its webhook URL. If it asks for a keyword, use Assay."),
        _dingtalk,
        lambda reply: _fields(reply).get("errcode") in (0, "0"),
        signs=True,
    ),
    "wecom": ChannelKind(
        msg("WeCom"),
        msg("In the group's settings, add a bot and copy its webhook URL."),
        _wecom,
        lambda reply: _fields(reply).get("errcode") == 0,
    ),
    "slack": ChannelKind(
        verbatim("Slack"),
        msg("In a Slack app, turn on Incoming Webhooks, add one for the channel, and copy its URL."),
        _slack,
        lambda reply: reply.strip() == "ok",
    ),
    "teams": ChannelKind(
        verbatim("Teams"),
        msg("In the channel's Workflows, add one that posts a webhook's requests, and copy its URL."),
        _teams,
        # A workflow answers nothing, and an older connector "1" or its complaint.
        lambda reply: reply.strip() in ("", "1"),
    ),
    MAIL: ChannelKind(msg("E-mail"), msg("Alerts are sent through your own mail server.")),
    WEBHOOK: ChannelKind(
        verbatim("Webhook"),
        msg("Your own address gets every event as JSON, with the report."),
        lambda message, url, secret: (url, message.document),
        _no_refusal,
    ),
}
