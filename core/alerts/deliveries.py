"""Sends stored deliveries, and tries again after a failure. A message may arrive twice, but isn't lost unseen."""

import asyncio
import logging
import threading
import time
from concurrent.futures import Future, wait
from datetime import timedelta

from sqlmodel import col, select, update

from core import channels, events, loop, notices
from core.alerts.announcer import announce
from core.channels import Address, ChannelMessage
from core.channels.stored import note_attempt
from core.errors import AssayError
from core.store.columns import now
from core.store.database import reading, writing
from core.store.secrets import unseal
from core.store.tables.watch import ChannelRow, DeliveryRow
from core.translations import Message, msg

log = logging.getLogger("assay.alerts")

#: Seconds to wait after each failure. After the last, a day on, the message is given up.
RETRY_SECONDS = (0.5, 1, 2, 4, 5, 30, 120, 600, 3_600, 3 * 3_600, 8 * 3_600, 12 * 3_600)
#: If the process that was sending dies, another takes over after this long. A mail has several steps to time out.
CLAIM = timedelta(seconds=90)
COMMAND_SECONDS = 15

#: What this process is sending, by recipient: one at a time for each, which keeps their order.
_under_way: dict[str, tuple[DeliveryRow, Future[None]]] = {}
_turn = threading.Lock()


def deliver(task_id: int | None = None) -> None:
    """Review new events, send what is due, and note what has come back. It never waits for a slow recipient."""
    announce(task_id)
    due = select(DeliveryRow.id, DeliveryRow.recipient).where(col(DeliveryRow.next_at) <= now())
    due = due if task_id is None else due.where(DeliveryRow.task_id == task_id)
    with _turn:
        with reading() as session:
            found = session.exec(due.order_by(col(DeliveryRow.id))).all()
        for delivery_id, recipient in found:
            if recipient not in _under_way and (row := _claim(delivery_id)):
                _under_way[recipient] = row, loop.submit(_send(row))
        wait([sending for _row, sending in _under_way.values()], 0.2)
        for recipient, (row, sending) in list(_under_way.items()):
            if sending.done():
                del _under_way[recipient]
                _settle(row, sending.exception())


def deliver_for(task_id: int) -> list[Message]:
    """Send a task's messages from a command, and wait a little for them. Return a warning for each that is left."""
    deadline, its = time.monotonic() + COMMAND_SECONDS, col(DeliveryRow.task_id) == task_id
    with reading() as session:
        earlier = session.exec(select(DeliveryRow.id).where(its, col(DeliveryRow.problem).is_not(None))).all()
    if earlier:
        with writing() as session:
            session.exec(update(DeliveryRow).where(col(DeliveryRow.id).in_(earlier)).values(next_at=now()))
    while True:
        deliver(task_id)
        with reading() as session:
            left = session.exec(
                select(DeliveryRow.recipient, DeliveryRow.problem, DeliveryRow.next_at).where(its)
            ).all()
        # One that has failed, and whose next turn comes too late, isn't waited for.
        end = now() + timedelta(seconds=deadline - time.monotonic())
        if time.monotonic() >= deadline or all(p and at > end and to not in _under_way for to, p, at in left):
            break
        time.sleep(0.05)
    problems = {
        to: AssayError.from_json(problem).message if problem else msg("No reply yet.") for to, problem, _ in left
    }
    return [
        msg(
            "A message to {recipient} hasn't arrived. A server or worker will try again. {problem}",
            recipient=recipient,
            problem=problem,
        )
        for recipient, problem in problems.items()
    ]


def _claim(delivery_id: int) -> DeliveryRow | None:
    with writing() as session:
        row = session.get(DeliveryRow, delivery_id, with_for_update={"skip_locked": True})
        if row is None or row.next_at > now():
            return None
        row.next_at, row.attempts = now() + CLAIM, row.attempts + 1
        return row


async def _send(row: DeliveryRow) -> None:
    await channels.send(await asyncio.to_thread(_address, row), ChannelMessage(**row.message), row.id)


def _address(row: DeliveryRow) -> Address:
    with reading() as session:
        channel = session.get(ChannelRow, row.channel_id) if row.channel_id else None
    return channels.address_of(channel) if channel else Address(channels.WEBHOOK, unseal(row.sealed_keys))


def _settle(sent: DeliveryRow, error: BaseException | None) -> None:
    if error is None or isinstance(error, AssayError):
        problem = error
    else:
        log.error("a message could not be sent", exc_info=error)
        problem = AssayError("not_sent", msg("It could not be sent. The log has the cause."))
    with writing() as session:
        # The channel first, as when it is saved or deleted.
        if sent.channel_id:
            note_attempt(session, sent.channel_id, problem)
        row = session.get(DeliveryRow, sent.id, with_for_update=True)
        if row is None or row.attempts != sent.attempts:
            return
        if problem and row.attempts <= len(RETRY_SECONDS) and not isinstance(problem, channels.PartlySent):
            row.problem, row.next_at = problem.to_json(), now() + timedelta(seconds=RETRY_SECONDS[row.attempts - 1])
            return
        session.delete(row)
        if problem:
            log.warning("message given up", extra={"task": row.task_id, "code": problem.code})
            notices.post(session, events.DeliveryFailed(row.recipient, problem.message))
