"""Turns the arguments of `evaluate` into a task file's keys, and the functions that those name."""

import json
import os
import re
from base64 import b64encode
from collections import Counter
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any
from urllib.parse import quote

from assay.engine import AssayError, Json
from assay.host.frameworks import adapted
from assay.host.functions import Served
from assay.host.replies import Unusable, plain

#: Keywords that belong to each function under test, and not to the task.
_OF_A_FUNCTION = ("setup", "state", "teardown", "timeout", "serial", "tool_error")
_HOOKS = _OF_A_FUNCTION[:3]
_OF_A_VARIANT = ("name", "agent", "column", "columns", "task", "variant", "override", "inputs")


def _is_function(given: object) -> bool:
    return callable(adapted(given))


def _name(given: Any) -> str:
    inner = given.func if isinstance(given, partial) else given
    name = getattr(inner, "__name__", None) or getattr(inner, "name", None)
    return name.strip("<>") if isinstance(name, str) and name else type(inner).__name__


def _refusal(message: str) -> AssayError:
    return AssayError("usage", message)


class TaskKeys:
    def __init__(self, agent: Any, cases: Any, evaluators: Any, keys: Mapping[str, Any], scratch: Path) -> None:
        #: By the name that stands for each in the keys.
        self.functions: dict[str, Served] = {}
        self._targets: dict[int, tuple[Any, str]] = {}
        if taken := keys.keys() & {"set", "variants"}:
            raise _refusal(f"Give “{taken.pop()}” as one of the first two arguments.")
        shared = {key: value for key, value in keys.items() if key in _OF_A_FUNCTION}
        named = agent if isinstance(agent, Mapping) else {agent if isinstance(agent, str) else _name(agent): agent}
        variants = [self._variant(str(name), each, shared) for name, each in named.items()]
        if shared and not self.functions:
            raise _refusal(f"“{next(iter(shared))}” is for a function, and no variant is one.")
        name = keys.get("name") or (variants[-1]["name"] if variants else "")
        own = {"name": name, "variants": variants, "evaluators": self._evaluators(evaluators)}
        rest = {key: value for key, value in keys.items() if key not in shared}
        try:
            self.keys: Json = plain(rest | own | {"set": _set(cases, scratch, str(name))})
        except Unusable:
            raise _refusal("A keyword or a case holds an object that is neither text nor data for JSON.") from None

    def _target(self, given: Any) -> Any:
        """Serve a function, and return the name that stands for it. Text names a file's function, as in a task file."""
        if isinstance(given, str):
            return given
        if id(given) not in self._targets:
            target = f"@{_name(given)}"
            target += f"#{len(self.functions) + 1}" if target in self.functions else ""
            try:
                self.functions[target] = Served(given)
            except Unusable as error:
                raise _refusal(f"{_name(given)}: {error}") from None
            self._targets[id(given)] = given, target
        return self._targets[id(given)][1]

    def _variant(self, name: str, given: Any, shared: Mapping[str, Any]) -> Json:
        keys = dict(given) if isinstance(given, Mapping) else {"agent": given}
        variant = {"name": name} | {key: keys.pop(key) for key in _OF_A_VARIANT if key in keys}
        if not variant.keys() & {"agent", "column", "task"}:
            variant["agent"], keys = keys, {}
        agent = variant.get("agent")
        if agent is not None and not isinstance(agent, str):
            agent = dict(agent) if isinstance(agent, Mapping) else {"python": agent}
            if "python" in agent:
                agent = {**shared, **agent, "python": self._target(agent["python"])}
            variant["agent"] = agent | {hook: self._hook(agent[hook]) for hook in _HOOKS if agent.get(hook)}
        return variant | keys

    def _hook(self, given: Any) -> Any:
        hook = dict(given) if isinstance(given, Mapping) else {"python": given}
        return hook | {"python": self._target(hook["python"])} if "python" in hook else hook

    def _evaluators(self, given: Any) -> list[Any]:
        listed = [given] if isinstance(given, str | Mapping) or _is_function(given) else list(given or ())
        found, names = [], Counter[str]()
        for each in listed:
            keys = each if isinstance(each, str | Mapping) else {"python": each}
            if isinstance(keys, Mapping) and not isinstance(scorer := keys.get("python", ""), str):
                names[name := _name(scorer)] += 1
                numbered = name if names[name] == 1 else f"{name} {names[name]}"
                keys = {"name": numbered, **keys, "python": self._target(scorer)}
            found.append(keys)
        return found


def _set(cases: Any, scratch: Path, name: str) -> Any:
    if isinstance(cases, os.PathLike):
        return {"file": os.fspath(cases)}
    if isinstance(cases, str) or (isinstance(cases, Mapping) and "file" in cases):
        return cases
    # The stored set is named after the file.
    path = scratch / (re.sub(r'[\\/:*?"<>|\x00-\x1f]', " ", name)[:50].strip() + " cases.jsonl")
    with path.open("w", encoding="utf-8") as lines:
        for number, case in enumerate(_records(cases), 1):
            if isinstance(case, Mapping) and case.get("attachments") is not None:
                case = {**case, "attachments": _attached(case["attachments"])}
            if not isinstance(record := case if isinstance(case, str) else plain(case), dict):
                raise _refusal(f"Case {number} is not a dict. Give each as {{'query': ..., 'reference': ...}}.")
            print(json.dumps(record), file=lines)
    return {"file": str(path)}


def _attached(given: Any) -> Any:
    """Turn bytes, and the paths of files, into data URLs. The cases are read from another folder than the caller's."""
    if isinstance(given, list | tuple):
        return [_attached(each) for each in given]
    if isinstance(given, bytes):
        return f"data:;base64,{b64encode(given).decode()}"
    is_text = isinstance(given, str) and len(given) < 5000
    if is_text and "\n" in given:
        return "\n".join(map(_attached, given.splitlines()))
    if isinstance(given, os.PathLike) or (is_text and _is_file_here(given)):
        try:
            return f"data:;name={quote(Path(given).name)};base64,{b64encode(Path(given).read_bytes()).decode()}"
        except OSError as error:
            raise _refusal(f"The attachment {given} can't be read: {error.strerror}.") from None
    return given


def _is_file_here(text: str) -> bool:
    """Say whether text names a file under the working folder. Text may come from anyone, unlike a Path."""
    with suppress(OSError, ValueError):
        return Path(text).is_file() and Path(text).resolve().is_relative_to(Path.cwd().resolve())
    return False


def _records(cases: Any) -> Iterable[Any]:
    if hasattr(cases, "to_dicts"):
        return list(cases.to_dicts())
    if hasattr(cases, "convert_dtypes"):
        # A blank makes pandas turn a column of whole numbers into floats, and 18.0 doesn't equal 18.
        frame = (
            cases.apply(lambda column: column.convert_dtypes() if column.hasnans else column) if len(cases) else cases
        )
        frame = frame.reset_index() if any(frame.index.names) else frame
        if not frame.columns.is_unique:
            raise _refusal("Two columns of the DataFrame have one name.")
        return list(frame.astype(object).where(frame.notna(), None).to_dict("records"))
    if isinstance(cases, Mapping) or not isinstance(cases, Iterable):
        raise _refusal("Give the cases as a path, a stored set's name, a list of dicts or a DataFrame.")
    return cases
