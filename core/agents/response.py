"""Reads one reply, frame by frame, by a connection's rules."""

import re
from collections import defaultdict
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from core.agents import paths, plain
from core.agents.connection import Connection
from core.agents.pieces import counted
from core.agents.rules import LAST, OutputRule, Paths
from core.agents.values import as_text, is_error, passage, tool_call
from core.answers import Answer, Passage, Question, ToolCall
from core.llm import CallError, Fault
from core.llm.faults import fault_in_answer, fault_of
from core.llm.frames import Frame, parsed, split_reasoning
from core.llm.masks import KeyMasker
from core.llm.reply import count
from core.translations import msg

Item = TypeVar("Item", ToolCall, Passage)

_TEXTS = ("answer", "final", "fallback", "reasoning", "progress")
_CUT_OFF = {"length", "model_length", "content_filter", "sensitive", "max_output_tokens", "incomplete"}
_EXPLANATION = re.compile(r"(^|\.)(message|msg|error|statusdesc)$", re.IGNORECASE)


class Reader:
    """The rules and settings for reading a connection's replies, which stay the same from reply to reply."""

    def __init__(self, connection: Connection, masker: KeyMasker) -> None:
        self.preset, self.output, self.masker = connection.service, connection.output, masker
        self.reports = connection.reports
        self.rules = [(set(rule.on.split()), rule) for rule in connection.rules if rule.take]
        self.slots = {slot for _events, rule in self.rules for slot in rule.take}
        self.keeps_frames = bool(self.preset.read_answer or self.preset.read_tools or self.preset.read_passages)

    def events(self, frame: Frame) -> set[str]:
        """Return the frame's event names, which a rule's `on` can match."""
        names = {frame.event, "whole" if frame.form == "whole" else ""}
        if isinstance(frame.data, dict):
            fields = (self.preset.event,) if self.preset.rules else ("event", "type")
            names |= {name for field in fields if isinstance(name := frame.data.get(field), str)}
        elif isinstance(frame.data, str) and frame.form != "whole":
            # Only a marker: a word of a plain-text stream must not pass for an event's name.
            marker = frame.data.strip()
            names.add(marker if marker in (plain.DONE, self.output.end) else "")
        return names - {""}


class Reading:
    def __init__(
        self, reader: Reader, question: Question, quote: Callable[[str | None], str], secrets: tuple[str, ...] = ()
    ) -> None:
        """Start reading a reply. `quote` makes a text, or else the whole reply, fit for a message."""
        self._masker = reader.masker.including(secrets)
        self._reader, self._question, self._quote = reader, question, quote
        #: By slot, then by the item that they belong to.
        self._values: dict[str, dict[Hashable, list[Any]]] = defaultdict(dict)
        self._first_token_ms: float | None = None
        self._last: Frame | None = None
        #: All of them, for a preset that reads them together.
        self._frames: list[Frame] = []
        #: Those that may be pieces of an answer that has no path.
        self._pieces: list[Frame] = []

    def headers(self, headers: dict[str, str]) -> None:
        for events, rule in self._reader.rules:
            if "headers" in events:
                self._apply(rule, Frame("", headers, "", "whole", 0))

    def feed(self, frame: Frame) -> None:
        self._last = frame
        if self._reader.keeps_frames:
            self._frames.append(frame)
        names, other_form = self._reader.events(frame), "streamed" if frame.form == "whole" else "whole"
        filled: set[str] = set()
        for events, rule in self._reader.rules:
            wanted = rule.only != other_form and (not events or events & names)
            if wanted and (not rule.when or paths.compiled(f"$[?{rule.when}]").find([frame.data])):
                filled |= self._apply(rule, frame)
        # Among plain text, JSON that another output field reads is no part of the answer.
        is_other_field = isinstance(frame.data, dict | list) and filled - {"text", "soft_error"}
        if "json" in filled or ("text" in filled and not is_other_field):
            self._pieces.append(frame)

    def answer(self) -> Answer:
        reader, values = self._reader, self._values
        text, finish = self._answer_text(), as_text(self._latest("finish_reason")) or None
        for failed in (values["late_error"], {} if text and text.strip() else values["soft_error"]):
            if failed:
                raise self._error(as_text(next(iter(failed.values()))[0]))
        output, inline = split_reasoning(text or "")
        if kind := fault_in_answer(output, finish):
            said = self._quote(output if finish in (None, "stop") else f"finish_reason: {finish}. {output}")
            raise CallError(kind, msg("The reply holds an error: {said}", said=said))
        if self._is_cut():
            raise CallError(Fault.reply, msg("The stream stopped before its end: {said}", said=self._quote(None)))
        calls = self._tool_calls() if "tool_calls" in reader.reports else None
        cut_off = None if finish is None else finish in _CUT_OFF
        if text is None and not (cut_off or (calls and reader.preset.rules)):
            missing = msg("No answer was found in the reply: {said}", said=self._quote(None))
            if path := reader.output.answer:
                missing = msg("The path {path} finds nothing in the reply: {said}", path=path, said=self._quote(None))
            raise CallError(Fault.reply, missing)
        tokens_in, tokens_out, total = map(self._sum, ("tokens_in", "tokens_out", "tokens"))
        if not total and tokens_in is not None and tokens_out is not None:
            total = tokens_in + tokens_out
        session = self._latest("session")
        named = (slot.removeprefix("field.") for slot in sorted(reader.slots) if slot.startswith("field."))
        return Answer(
            output=output,
            reasoning=self._text("reasoning") or inline,
            context=self._passages() if "context" in reader.reports else None,
            tool_calls=calls,
            fields={name: self._text(f"field.{name}", "\n") or None for name in named},
            tokens_in=tokens_in,
            tokens_out=tokens_out,
            tokens=total,
            truncated=cut_off,
            server_session=session if isinstance(session, str | int) else None,
            first_token_ms=self._first_token_ms,
        )

    def _answer_text(self) -> str | None:
        """Return the answer's text, or None if the reply has no answer, not even a blank one."""
        reader, output = self._reader, self._reader.output
        if self._pieces:
            frames = plain.text_frames(self._pieces, output.end)
            pieces = plain.json_pieces(frames) if "json" in reader.slots else plain.plain_pieces(frames)
            if pieces:
                self._note_token(frames[0])
            return self._joined(counted(pieces, output.pieces)) if pieces else None
        if reader.preset.read_answer and not output.answer:
            text = reader.preset.read_answer(self._frames, self._question)
            return text and self._joined([text])
        texts = [self._text(slot) for slot in ("final", "answer", "fallback") if self._values[slot]]
        return next(filter(None, texts), "") if texts else None

    def _apply(self, rule: OutputRule, frame: Frame) -> set[str]:
        """Apply a rule to a frame, and return the slots for which it found something."""
        items, filled = [frame.data], set[str]()
        if rule.each:
            if not (each := _find(rule.each, frame.data)):
                return filled
            items = [item for found in each for item in _listed(found)]
        for item in items:
            key = self._key(rule, item)
            for slot, path in rule.take.items():
                if slot in ("tool.name", "passage.text"):
                    self._values[slot].setdefault(key, [])
                # These take a frame even when it has no data, or a null.
                is_mark = slot in ("error", "complete", "text", "json") and path == "$" and not rule.each
                if not (found := [True] if is_mark else _find(path, item)):
                    continue
                if slot == "error" or (slot == "error_if_set" and is_error(found)):
                    raise self._error(as_text(item) if rule.each else frame.text, rule.status)
                filled.add(slot)
                self._put(slot, key, found, rule.append, frame)
        return filled

    def _key(self, rule: OutputRule, item: Any) -> Hashable:
        if rule.key == LAST:
            # Results come in the order of their calls.
            waiting = (key for key in self._values["tool.name"] if key not in self._values["tool.result"])
            return next(waiting, None)
        if rule.key and (found := _find(rule.key, item)):
            return str(found[0])
        return object() if next(iter(rule.take)).startswith(("tool.", "passage.")) else None

    def _put(self, slot: str, key: Hashable, found: list[Any], append: bool, frame: Frame) -> None:
        if slot in ("session", "complete", "finish_reason") and found in ([""], [False]):
            return
        if slot in _TEXTS and any(found):
            self._note_token(frame)
        held = self._values[slot]
        if append and held.get(key):
            # Some servers repeat a tool's name with every piece of its arguments.
            held[key] += [] if slot == "tool.name" and held[key] == found else found
        elif not held.get(key) or found != [""]:
            held[key] = found

    def _note_token(self, frame: Frame) -> None:
        if frame.form != "whole" and (self._first_token_ms is None or frame.ms < self._first_token_ms):
            self._first_token_ms = frame.ms

    def _is_cut(self) -> bool:
        last = self._last
        if last is None or last.form == "whole":
            return False
        if "complete" in self._reader.slots:
            return not self._values["complete"]
        # With no end marker to go by, half a frame is the only sign.
        return "answer" in self._reader.slots and isinstance(last.data, str) and last.text.startswith("{")

    def _error(self, text: str, status: int = 200) -> CallError:
        # In a long frame, the words that explain the error would be cut out of the quote.
        explaining = (
            value
            for place, value in paths.walk(parsed(text) if len(text) > 400 else None)
            if isinstance(value, str) and _EXPLANATION.search(".".join(map(str, place)))
        )
        said = self._quote(" ".join(explaining).strip() or text or None)
        kind = fault_of(status, text, codes=self._reader.preset.faults)
        return CallError(kind, msg("The reply holds an error: {said}", said=said))

    def _text(self, slot: str, between: str = "") -> str:
        output, items = self._reader.output, list(self._values[slot].values())
        is_stream = self._last is not None and self._last.form != "whole"
        # Under `replace` the slot holds only the last frame's, and a preset's own rules know their service.
        if is_stream and output.pieces != "replace" and slot in ("answer", "reasoning") and getattr(output, slot):
            items = [counted([*map(as_text, found)], output.pieces) for found in items]
        texts = (self._joined(found, between) for found in items)
        return "\n\n".join(filter(None, texts))

    def _joined(self, found: list[Any], between: str = "") -> str:
        text = between.join(filter(None, map(as_text, found)))
        # An escaped emoji may be split between frames. Its halves are joined here, and a lone one is replaced.
        return self._masker.text(text.encode("utf-16", "surrogatepass").decode("utf-16", "replace"))

    def _of(self, slot: str, key: Hashable, between: str = "") -> str | None:
        return self._joined(self._values[slot].get(key, []), between) or None

    def _latest(self, slot: str) -> Any:
        return next((found[-1] for found in reversed(self._values[slot].values())), None)

    def _sum(self, slot: str) -> int | None:
        known = [number for found in self._values[slot].values() for number in map(count, found) if number is not None]
        return sum(known) if known else None

    def _tool_calls(self) -> list[ToolCall] | None:
        names, preset = self._values["tool.name"], self._reader.preset
        if not all(names.values()):
            return None
        calls = [
            tool_call(name, self._of("tool.arguments", key), self._of("tool.result", key), self._tool_error(key))
            for key in names
            if (name := self._of("tool.name", key))
        ]
        if self._reader.output.tool_calls:
            return calls
        if preset.tools_need_stream and self._last and self._last.form == "whole":
            return None
        if preset.unpack:
            calls = [one for call in calls for one in preset.unpack(call)]
        more = preset.read_tools(self._frames) if preset.read_tools else []
        return None if more is None else calls + self._masked(more)

    def _tool_error(self, key: Hashable) -> str | None:
        return self._of("tool.error", key) if is_error(self._values["tool.error"].get(key)) else None

    def _passages(self) -> list[Passage] | None:
        texts, read = self._values["passage.text"], self._reader.preset.read_passages
        if read and not self._reader.output.context:
            found = read(self._frames)
            return found and self._masked(found)
        if not all(texts.values()):
            return None
        return [
            passage(text, *(self._of(f"passage.{part}", key) for part in ("source", "score", "id")))
            for key in texts
            if (text := self._of("passage.text", key, "\n"))
        ]

    def _masked(self, items: list[Item]) -> list[Item]:
        return [item.model_copy(update=self._masker.value(dict(item))) for item in items]


def _find(given: Paths, data: Any) -> list[Any]:
    for path in given if isinstance(given, tuple) else (given,):
        if found := paths.compiled(path).find(data) if isinstance(path, str) else path(data):
            return found
    return []


def _listed(found: Any) -> list[Any]:
    return found if isinstance(found, list) else [found]
