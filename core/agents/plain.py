"""Reads an answer that has no path: the frames themselves are its text."""

from collections.abc import Sequence

from core.agents.values import says_it_failed
from core.llm.frames import Frame

DONE = "[DONE]"

_KEEP_ALIVE = {"ping", "heartbeat", "keepalive", "keep-alive"}


def text_frames(frames: Sequence[Frame], end: str) -> list[Frame]:
    """Leave out what isn't text: keep-alives, the end marker, and JSON under an event that carries no text."""
    kept = [frame for frame in frames if frame.text and frame.event not in _KEEP_ALIVE and frame.event != (end or None)]
    markers = {DONE, end} - {""}
    texts = (frame for frame in kept if not isinstance(frame.data, dict | list) and not _is_among(frame, markers))
    if events := {frame.event for frame in texts}:
        kept = [frame for frame in kept if frame.event in events]
    # Anywhere but at the end, a marker is a word of the answer.
    while kept and _is_among(kept[-1], markers):
        kept.pop()
    return kept


def is_json_string(frame: Frame) -> bool:
    return isinstance(frame.data, str) and frame.data != frame.text and frame.text[0] == frame.text[-1] == '"'


def plain_pieces(frames: Sequence[Frame]) -> list[str]:
    """Return the frames' texts as sent, or none of them if they are JSON objects, which need a path.

    One token may look like JSON, so a stream counts as JSON only if it has several tokens and all of them do.
    """
    labelled = any(frame.form != "events" and not frame.plain for frame in frames)
    if labelled:
        return json_pieces([frame for frame in frames if not isinstance(frame.data, dict | list | None)])
    several = len({frame.text for frame in frames}) > 1
    if several and all(map(is_json_string, frames)):
        return json_pieces(frames)
    all_objects = all(isinstance(frame.data, dict) for frame in frames)
    if all_objects and (several or any(says_it_failed(frame.data) for frame in frames)):
        return []
    return [frame.text for frame in frames]


def json_pieces(frames: Sequence[Frame]) -> list[str]:
    """Return the frames' texts, with JSON strings decoded."""
    return [frame.data if isinstance(frame.data, str) else frame.text for frame in frames]


def _is_among(frame: Frame, markers: set[str]) -> bool:
    return frame.form != "whole" and isinstance(frame.data, str) and frame.data.strip() in markers
