"""The events that people are notified of. `notices.post` stores an event with the change that caused it."""

import re
from dataclasses import dataclass
from typing import ClassVar, dataclass_transform
from urllib.parse import parse_qsl

from core.translations import Message, msg


@dataclass_transform(frozen_default=True)
class Event:
    """The base of events. A subclass is a frozen dataclass whose fields fill its text, or else go into its link."""

    text: ClassVar[Message]
    #: A page's name, with the part of the URL's query that never changes.
    link: ClassVar[str]

    def __init_subclass__(cls) -> None:
        dataclass(frozen=True)(cls)

    @property
    def message(self) -> Message:
        values = {name: value for name, value in vars(self).items() if re.search(rf"{{{name}\b", self.text.template)}
        return Message(template=self.text.template, values=values)

    @property
    def place(self) -> tuple[str, dict[str, str | int]]:
        page, _, fixed = self.link.partition("?")
        return page, dict(parse_qsl(fixed)) | {
            name: value for name, value in vars(self).items() if name not in self.message.values
        }


class TaskEvent(Event):
    task: int
    name: str


class TaskCompleted(TaskEvent):
    text, link = msg("“{name}” has finished."), "reports"


class TaskPaused(TaskEvent):
    text, link = msg("“{name}” is paused: {reason}"), "tasks"
    reason: Message


class TaskFailed(TaskEvent):
    text, link = msg("“{name}” failed: {reason}"), "tasks"
    reason: Message


class RunNeedsALook(TaskEvent):
    text, link = msg("“{name}” needs a look: it got worse, broke what must pass, or scored nothing."), "reports"


class ScheduleNeedsALook(Event):
    text, link = msg("A schedule needs a look. {problem}"), "tasks?tab=schedules"
    problem: Message


class DeliveryFailed(Event):
    text, link = msg("A message to {recipient} was given up. {problem}"), "agents?tab=channels"
    recipient: str
    problem: Message


class ImportDone(Event):
    text, link = msg("The import into “{name}” is done. Cases: {n:,}."), "sets"
    set: int
    name: str
    n: int


class ImportFailed(Event):
    text, link = msg("The import into “{name}” failed. {problem}"), "sets"
    set: int
    name: str
    problem: Message


class GenerationDone(Event):
    text, link = msg("“{name}” is ready to review. Cases generated: {n} of {count}."), "generate"
    review: int
    name: str
    n: int
    count: int


class GenerationPaused(Event):
    text, link = msg("Generating into “{name}” has paused. {problem}"), "generate"
    job: int
    name: str
    problem: Message


class GenerationFailed(Event):
    text, link = msg("Generating into “{name}” failed. {problem}"), "generate"
    again: int
    name: str
    problem: Message


class EmbeddingFailed(Event):
    text, link = msg("“{name}” could not be embedded. {problem}"), "generate?tab=knowledge"
    base: int
    name: str
    problem: Message


class DownloadReady(Event):
    text, link = msg("The .{extension} download of “{name}” is ready."), "reports"
    task: int
    download: str
    name: str
    extension: str


class DownloadFailed(Event):
    text, link = msg("The download of “{name}” failed. {problem}"), "reports"
    task: int
    download: str
    name: str
    problem: Message


class ThemesReady(TaskEvent):
    text, link = msg("The failures of “{name}” are grouped into themes."), "reports?tab=failures"


class ThemesFailed(TaskEvent):
    text, link = msg("The failures of “{name}” could not be grouped. {problem}"), "reports?tab=failures"
    problem: Message


class TrialDone(Event):
    text, link = msg("The trial of a judge of “{name}” has finished."), "reports?tab=trust&part=improve"
    task: int
    judge: int
    trial: int
    name: str


class TrialFailed(Event):
    text, link = msg("The trial of a judge of “{name}” failed. {problem}"), "reports?tab=trust&part=improve"
    task: int
    judge: int
    trial: int
    name: str
    problem: Message
