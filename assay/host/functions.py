"""Finds a function, reads its parameters, and fills them for a call."""

from __future__ import annotations

import functools
import importlib
import importlib.util
import inspect
import re
import sys
import threading
import traceback
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from .attachments import as_chat_message, with_bytes
from .frameworks import adapted
from .replies import Unusable

#: What an agent or a hook may take, besides columns and the setup hook's outputs.
OF_AN_AGENT = ("query", "history", "messages", "session", "attachments", "row")
LONGEST_TEXT = 8_000

_SCORERS_ALIASES = {"input": "query", "expected": "reference", "reference_output": "reference", "actual": "output"}
_HERE = str(Path(__file__).resolve().parent)


def import_root(file: Path) -> Path:
    """Return the folder from which a file is imported: its own, or the one above its package."""
    root = file.parent
    while (root / "__init__.py").is_file() and root != root.parent:
        root = root.parent
    return root


def load(target: str) -> Any:
    """Import `file.py:name` or `package.module:name`."""
    place, _, name = target.rpartition(":")
    if not place.endswith(".py"):
        module = importlib.import_module(place)
    else:
        file = Path(place).resolve()
        dotted = ".".join(file.relative_to(import_root(file)).with_suffix("").parts).removesuffix(".__init__")
        spec = importlib.util.find_spec(dotted) if "." not in file.stem else None
        if spec and spec.origin and Path(spec.origin).resolve() == file:
            module = importlib.import_module(dotted)
        else:
            # Its name is another module's, or none that could be imported.
            module = sys.modules.get(own := f"_assay_{abs(hash(file))}") or _run(own, file)
    return functools.reduce(getattr, name.split("."), module)


def _run(name: str, file: Path) -> Any:
    spec = importlib.util.spec_from_file_location(name, file)
    assert spec and spec.loader
    sys.modules[name] = module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def explained(error: BaseException) -> str:
    """Write an exception, and under it the part of its traceback that is the user's."""
    if isinstance(error, Unusable):
        return str(error)
    whole = traceback.TracebackException.from_exception(error)
    whole.stack[:] = [frame for frame in whole.stack if is_users(frame.filename)]
    headline = f"{type(error).__name__}: {getattr(whole, '_str', '')}"[:1000].removesuffix(": ")
    text = "".join(whole.format()).strip()
    return headline if text == headline else f"{headline}\n\n{'…' * (len(text) > LONGEST_TEXT)}{text[-LONGEST_TEXT:]}"


def is_users(file: str) -> bool:
    return not file.startswith((_HERE, "<frozen importlib", importlib.__file__, threading.__file__))


def _folded(name: str) -> str:
    return re.sub(r"[\s_-]+", "_", name.strip().casefold())


class Served:
    """A function with its parameters."""

    def __init__(self, given: Any) -> None:
        self.function = adapted(given)
        if not callable(self.function):
            raise Unusable(f"It is a {type(given).__name__}, which can't be called.")
        try:
            every = list(inspect.signature(self.function).parameters.values())
        except ValueError:
            every = [inspect.Parameter("query", inspect.Parameter.POSITIONAL_ONLY)]
        bound = self.function.keywords if isinstance(self.function, functools.partial) else {}
        self._named = [p for p in every if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD) and p.name not in bound]
        self._takes_rest = any(p.kind is p.VAR_KEYWORD for p in every)
        #: A parameter of any other name gets the query, if it comes first and nothing else does.
        self._first: str | None = None
        if self._named and not {p.name for p in self._named} & {"query", "messages"}:
            self._first = None if self._named[0].name in OF_AN_AGENT else self._named[0].name

    def description(self) -> dict[str, Any]:
        inner = self.function.func if isinstance(self.function, functools.partial) else self.function
        try:
            source = inspect.getsource(inner)[:LONGEST_TEXT]
        except (OSError, TypeError):
            source = ""
        return {
            "required": [p.name for p in self._named if p.default is p.empty],
            "optional": [p.name for p in self._named if p.default is not p.empty],
            "takes_rest": self._takes_rest,
            "first": self._first,
            "source": source,
        }

    def for_a_turn(self, given: Mapping[str, Any], is_hook: bool) -> functools.partial[Any]:
        """Fill an agent's or a hook's parameters."""
        query, row = given["query"], given.get("row") or {}
        history = list(map(with_bytes, given.get("history") or []))
        asked = with_bytes({"role": "user", "content": query, "attachments": given.get("attachments") or []})
        messages = list(map(as_chat_message, history if is_hook and history else [*history, asked]))
        usual = {"query": query, "history": history, "messages": messages, "session": given.get("session"), "row": row}
        usual["attachments"] = row.get("attachments", asked["attachments"])
        if asked["attachments"] and not (is_hook or self._takes_rest or "attachments" in self or "messages" in self):
            raise Unusable("The case has attachments. Give the function a parameter “attachments” or “messages”.")
        settings = given.get("settings") or {}
        if not self._takes_rest and (stray := [name for name in settings if name not in self]):
            raise Unusable(f"The function has no parameter “{stray[0]}” for the task to set.")
        values = {**usual, **(given.get("variables") or {}), **settings}
        columns = {_folded(header): text for header, text in row.items()}
        for parameter in (p for p in self._named if p.name not in values):
            name, required = _folded(parameter.name), parameter.default is parameter.empty
            # A default that says something, as in `model="small"`, is never replaced by a column.
            if name in columns and (required or parameter.default is None):
                values[parameter.name] = columns[name]
            elif parameter.name == self._first and not is_hook:
                values[parameter.name] = query
        return self._filled(values)

    def for_a_score(self, given: Mapping[str, Any]) -> functools.partial[Any]:
        """Fill a scorer's parameters. An optional one keeps its default where there is no value."""
        given = with_bytes(given)
        values = {alias: given[name] for alias, name in _SCORERS_ALIASES.items() if name in given and alias in self}
        optional = {p.name for p in self._named if p.default is not p.empty}
        return self._filled({k: v for k, v in {**values, **given}.items() if v is not None or k not in optional})

    def __contains__(self, name: str) -> bool:
        return any(parameter.name == name for parameter in self._named)

    def _filled(self, values: Mapping[str, Any]) -> functools.partial[Any]:
        if lacking := [p.name for p in self._named if p.default is p.empty and p.name not in values]:
            raise Unusable(f"Nothing fills the parameter “{lacking[0]}”. There is: {', '.join(values)}.")
        positional = {p.name: values.get(p.name, p.default) for p in self._named if p.kind is p.POSITIONAL_ONLY}
        named = {k: v for k, v in values.items() if k not in positional and (self._takes_rest or k in self)}
        return functools.partial(self.function, *positional.values(), **named)
