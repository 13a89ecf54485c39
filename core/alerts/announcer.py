"""Turns stored events into deliveries: one transaction an event, however many processes try."""

import logging
from collections.abc import Iterator
from functools import cache

from sqlmodel import col, select

from core import caller, channels, events, notices, reports
from core.alerts.faults import Standing, keep_standing, standing_of
from core.alerts.review import News, review
from core.alerts.run_event import RunEvent, read_event
from core.channels import ChannelMessage
from core.errors import AssayError, NotFound
from core.settings import Language, public_url
from core.store import database
from core.store.secrets import seal
from core.store.tables.watch import ChannelRow, DeliveryRow, RunEventRow
from core.tasks.keys import Keyring
from core.translations import _

log = logging.getLogger("assay.alerts")


def announce(task_id: int | None = None) -> None:
    """Review the events that wait, oldest first: all, or one task's."""
    waiting = select(RunEventRow).order_by(col(RunEventRow.id)).limit(1)
    waiting = waiting if task_id is None else waiting.where(RunEventRow.task_id == task_id)
    while True:
        with database.reading() as session:
            if (row := session.exec(waiting).first()) is None:
                return
            event = read_event(session, row)
            before = standing_of(session, event.series)
        _announce(row.id, event, before)


def _announce(event_id: int, event: RunEvent, before: Standing) -> None:
    @cache
    def told_in(language: Language) -> tuple[News, list[ChannelMessage]]:
        with caller.speaking(language):
            try:
                news = review(event, before)
                return news, list(_messages(event, news))
            except Exception as error:
                if database.is_away(error):
                    raise
                # Otherwise this one event would hold up all later ones.
                if not isinstance(error, NotFound):
                    log.exception("a run could not be reviewed", extra={"task": event.task and event.task.id})
                news = News(before, public_url("tasks"), [_("“{name}” could not be checked.", name=event.name)])
                return news, list(_messages(event, news, with_report=False))

    news, own = told_in(caller.current().language)
    stored, deliveries = {channel.id: channel for channel in channels.listed()}, []
    for recipient in event.recipients:
        if channel := stored.get(recipient.channel_id or 0):
            messages = told_in(channel.language)[1]
            if channel.kind != channels.WEBHOOK:
                quiet = not (news.faults or news.ended or channel.every_run)
                messages = [] if quiet else [messages[0].model_copy(update={"document": {}})]
            deliveries += [_delivery(event, each, channel.name, channel_id=channel.id) for each in messages]
        elif recipient.origin:
            keys = _sealed_url(event, recipient.slot, recipient.origin)
            deliveries += [_delivery(event, each, recipient.origin, sealed_keys=keys) for each in own]
    with database.writing() as session:
        # Another process has taken it, or has changed what it was reviewed against.
        if standing_of(session, event.series) != before or not (
            row := session.get(RunEventRow, event_id, with_for_update=True)
        ):
            return
        session.delete(row)
        keep_standing(session, event.series, news.standing)
        remaining = {None, *session.exec(select(ChannelRow.id))}
        session.add_all(each for each in deliveries if each.channel_id in remaining)
        if notice := _notice(event, news):
            notices.post(session, notice)


def _messages(event: RunEvent, news: News, with_report: bool = True) -> Iterator[ChannelMessage]:
    """Yield the event's message. A failed gate is a second event, of which only a webhook hears."""
    task, title = event.task, _("Assay: news of “{name}”", name=event.name)
    if news.faults:
        title = _("Assay: “{name}” needs a look", name=event.name)
    elif news.ended and not news.standing:
        title = _("Assay: “{name}” is back to normal", name=event.name)
    gates = {"gates": [gate.to_json() for gate in news.gates]} if news.gates else {}
    document = {
        "task": {"id": task and task.id, "name": task.name if task else event.name},
        "url": reports.url_of(task.id) if task else news.url,
        "report": reports.document(task.id) | gates if task and with_report else None,
        "alert": bool(news.faults),
        "message": "\n".join([title, *news.lines]),
    }
    for name in (event.kind, *["gate_failed"] * any(not gate.passed for gate in news.gates)):
        yield ChannelMessage(title=title, lines=news.lines, url=news.url, document={"event": name} | document)


def _delivery(
    event: RunEvent,
    message: ChannelMessage,
    recipient: str,
    channel_id: int | None = None,
    sealed_keys: str | None = None,
) -> DeliveryRow:
    return DeliveryRow(
        task_id=event.task.id if event.task else None,
        channel_id=channel_id,
        sealed_keys=sealed_keys,
        recipient=recipient,
        message=message.model_dump(),
    )


def _sealed_url(event: RunEvent, slot: str, origin: str) -> str | None:
    """Seal a webhook's URL for its deliveries. If it can't be read, they fail and say so."""
    try:
        return seal(Keyring.unsealed(event.sealed_keys).keys(slot, origin))
    except AssayError:
        return None


def _notice(event: RunEvent, news: News) -> events.Event | None:
    if not news.faults:
        return None
    if event.task and event.kind == "completed":
        return events.RunNeedsALook(event.task.id, event.name)
    # The bell has rung already for a task that has no schedule.
    return events.ScheduleNeedsALook(event.trouble) if event.is_scheduled and event.reason else None
