"""Stored channels. Their URLs are keys: encrypted, never shown, and set by admins."""

from dataclasses import dataclass
from datetime import datetime

from sqlmodel import Session, col, func, select, update

from core import caller, loop
from core.access import requires
from core.caller import Role
from core.channels.client import Address, send
from core.channels.kinds import KINDS, MAIL
from core.channels.mail import MailSettings
from core.channels.message import ChannelMessage
from core.errors import AssayError, offering
from core.llm import keyring
from core.llm.addresses import check_host, parse_url
from core.settings import Language, public_url
from core.store.catalogue import Catalogue
from core.store.columns import now
from core.store.database import reading, writing
from core.store.secrets import seal, unseal
from core.store.tables.watch import ChannelRow, DeliveryRow
from core.translations import _, msg

CHANNELS = Catalogue(ChannelRow, msg("channel"))


@dataclass(frozen=True)
class Channel:
    id: int
    name: str
    kind: str
    host: str
    mail: MailSettings | None
    has_secret: bool
    #: It hears of every run, and not of faults alone. A plain webhook always does.
    every_run: bool
    language: Language
    #: The last attempt to send, and why it failed.
    tried_at: datetime | None
    problem: AssayError | None
    #: Messages that haven't arrived yet.
    waiting: int


def listed() -> list[Channel]:
    with reading() as session:
        return [_channel(session, row) for row in session.exec(CHANNELS.live().order_by(col(ChannelRow.name))).all()]


def get(channel_id: int) -> Channel:
    with reading() as session:
        return _channel(session, CHANNELS.get(session, channel_id))


def named(name: str) -> Channel:
    with reading() as session:
        return _channel(session, CHANNELS.by_name(session, name))


@requires(Role.ADMIN)
def save(
    name: str,
    kind: str,
    *,
    url: str | None = None,
    secret: str | None = None,
    mail: MailSettings | None = None,
    every_run: bool = False,
    language: Language | None = None,
    channel_id: int | None = None,
) -> Channel:
    """Add a channel, or change the one with this id. A URL or secret of None stays as it is, and "" erases a secret.

    `secret` signs Feishu's and DingTalk's messages, or is the mail server's password.
    """
    if kind not in KINDS:
        raise AssayError("invalid_channel", offering(msg("There is no such kind of channel."), kind, list(KINDS)))
    if (kind == MAIL) != (mail is not None):
        raise AssayError("invalid_channel", msg("E-mail needs a mail server, and no other channel takes one."))
    with writing() as session:
        row = (
            CHANNELS.get(session, channel_id, lock=True)
            if channel_id
            else ChannelRow(name="", kind=kind, host="", language="")
        )
        kept = _readable(row) if row.kind == kind else {}
        url = "" if mail else (url or "").strip() or kept.get("url", "")
        if not (mail or url):
            raise AssayError("invalid_channel", msg("Give the webhook's URL."))
        check_host(host := mail.host if mail else parse_url(url).host or "")
        if secret is None and kept.get("secret") and host != row.host:
            raise keyring.host_changed()
        secret = kept.get("secret", "") if secret is None else secret.strip()
        keys = {key: value for key, value in (("url", url), ("secret", secret)) if value}
        settings = mail.model_dump(mode="json") if mail else None
        if (keys, settings) != (kept, row.mail):
            row.tried_at = row.problem = None
            # What waits for a broken channel needn't wait out its back-off once that is mended.
            session.exec(
                update(DeliveryRow).where(col(DeliveryRow.channel_id) == (channel_id or 0)).values(next_at=now())
            )
        row.kind, row.host, row.mail, row.sealed_keys = kind, host, settings, seal(keys)
        row.every_run, row.language = every_run, language or row.language or caller.current().language
        CHANNELS.label(session, row, name, "")
        return _channel(session, row)


@requires(Role.ADMIN)
def delete(channel_id: int) -> None:
    """Delete a channel, with what still waits for it. Tasks and schedules that name it go on without it."""
    with writing() as session:
        session.delete(CHANNELS.get(session, channel_id, lock=True))


@requires(Role.ADMIN)
def send_test(channel_id: int) -> None:
    """Send one message now, and raise why it didn't arrive."""
    with reading() as session:
        row = CHANNELS.get(session, channel_id)
    with caller.speaking(get(channel_id).language):
        title, line = _("Assay: a test"), _("The channel “{name}” works.", name=row.name)
    document = {"event": "test", "task": None, "url": public_url(), "report": None, "alert": False, "message": line}
    problem = None
    try:
        loop.run(send(address_of(row), ChannelMessage(title=title, lines=[line], url=public_url(), document=document)))
    except AssayError as error:
        problem = error
    with writing() as session:
        note_attempt(session, channel_id, problem)
    if problem:
        raise problem


def address_of(row: ChannelRow) -> Address:
    return Address(row.kind, unseal(row.sealed_keys), MailSettings(**row.mail) if row.mail else None)


def note_attempt(session: Session, channel_id: int, problem: AssayError | None) -> None:
    outcome = {"tried_at": now(), "problem": problem.to_json() if problem else None}
    session.exec(update(ChannelRow).where(col(ChannelRow.id) == channel_id).values(outcome))


def _readable(row: ChannelRow) -> dict[str, str]:
    """Return its keys. Those that can't be decrypted count as missing, so that they can be entered again."""
    try:
        return unseal(row.sealed_keys)
    except AssayError:
        return {}


def _channel(session: Session, row: ChannelRow) -> Channel:
    return Channel(
        mail=MailSettings(**row.mail) if row.mail else None,
        has_secret="secret" in _readable(row),
        problem=AssayError.from_json(row.problem) if row.problem else None,
        waiting=session.exec(select(func.count()).where(DeliveryRow.channel_id == row.id)).one(),
        **row.model_dump(include={"id", "name", "kind", "host", "every_run", "language", "tried_at"}),
    )
