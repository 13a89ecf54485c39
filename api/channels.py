"""Where alerts go."""

from datetime import datetime
from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from api.errors import Error, as_core
from api.shapes import Body, Id, Page, Window
from core import channels
from core.settings import Language
from core.written import Number, Part

router = APIRouter(prefix="/channels", tags=["channels"])

Kind = Literal["feishu", "dingtalk", "wecom", "slack", "teams", "email", "webhook"]


class Mail(Part):
    host: str
    port: Number | None = Field(None, description="By default, the usual one for its security.")
    security: channels.Security = "tls"
    user: str = ""
    sender: str = Field("", description="By default, the user.")
    recipients: list[str]


class NewChannel(Body):
    name: str
    kind: Kind
    url: str | None = Field(None, description="Of the webhook. It goes in, and never comes out.")
    secret: str | None = Field(None, description="A signing secret, or the mail server's password.")
    mail: Mail | None = None
    every_run: bool = Field(False, description="Tell of every run, and not of faults alone.")
    language: Language | None = None


class ChannelChange(NewChannel):
    """What is left out stays as it is. An empty secret erases it."""

    name: str | None = None  # type: ignore[assignment]
    kind: Kind | None = None  # type: ignore[assignment]


class Channel(BaseModel):
    id: int
    name: str
    kind: str
    host: str
    mail: Mail | None
    has_secret: bool
    every_run: bool
    language: Language
    tried_at: datetime | None
    problem: Error | None = Field(description="Why the last message didn't arrive.")
    waiting: int


@router.get("")
def list_channels(window: Window) -> Page[Channel]:
    return window.cut(channels.listed(), _shown)


@router.post("", status_code=201)
def create_channel(given: NewChannel) -> Channel:
    return _save(given, None)


@router.get("/{channel_id}")
def get_channel(channel_id: Id) -> Channel:
    return _shown(channels.get(channel_id))


@router.patch("/{channel_id}")
def change_channel(channel_id: Id, given: ChannelChange) -> Channel:
    before = get_channel(channel_id).model_dump(include=set(NewChannel.model_fields))
    return _save(as_core(NewChannel, before | given.model_dump(exclude_unset=True)), channel_id)


@router.delete("/{channel_id}", status_code=204)
def delete_channel(channel_id: Id) -> None:
    channels.delete(channel_id)


@router.post("/{channel_id}/test", status_code=204)
def send_test_message(channel_id: Id) -> None:
    """A refusal says why it didn't arrive."""
    channels.send_test(channel_id)


def _save(given: NewChannel, channel_id: int | None) -> Channel:
    mail = None
    if given.mail:
        server = given.mail.model_dump(exclude={"recipients"})
        mail = channels.read_mail_settings(**server, recipients=",".join(given.mail.recipients))
    return _shown(channels.save(**given.model_dump(exclude={"mail"}), mail=mail, channel_id=channel_id))


def _shown(found: channels.Channel) -> Channel:
    own = {name: getattr(found, name) for name in Channel.model_fields}
    mail = found.mail and Mail(**found.mail.model_dump(mode="json"))
    return Channel(**own | {"mail": mail, "problem": Error.of(found.problem)})
