"""An agent while it is being edited. It outlives its widgets, so hiding a field loses nothing."""

import json
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any
from uuid import uuid4

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from core import agents
from core.agents import Ability, Connection, Profile
from core.errors import AssayError
from core.translations import msg

#: Offered beside the presets.
STORED_MODEL = "stored-model"
STARTING_BODY = {"query": "{{query}}"}
ABILITIES = ("tools", "skills", "sub_agents")


@dataclass
class Draft:
    values: dict[str, Any]
    start: dict[str, Any]
    #: The stored version that it started from.
    base: agents.AgentVersion | None = None
    #: Typed or pasted, and not saved yet. They never go back to the browser.
    keys: dict[str, str] = field(default_factory=dict, repr=False)
    trials: list[agents.Trial] = field(default_factory=list)
    _id: str = field(default_factory=lambda: uuid4().hex[:8])
    _revisions: Counter[str] = field(default_factory=Counter)

    @classmethod
    def of(cls, base: agents.AgentVersion | None) -> "Draft":
        blank = Connection(url="http://localhost", body=dict(STARTING_BODY))
        values = values_of(base.connection) if base else values_of(blank) | {"url": ""}
        values |= {
            "name": base.name if base else "",
            "description": base.description if base else "",
            "rate": agents.requests_per_minute(base.agent_id) if base else None,
        }
        return cls(values | {"note": "", "message": ""}, values, base)

    def __getitem__(self, name: str) -> Any:
        return self.values[name]

    @property
    def agent_id(self) -> int | None:
        return self.base.agent_id if self.base else None

    @property
    def preset(self) -> agents.Preset:
        return agents.PRESETS["openai-chat" if self["preset"] == STORED_MODEL else self["preset"]]

    def key(self, name: str) -> str:
        """A widget's key. It changes when the program sets the value, which is how a widget comes to show it."""
        return f"draft:{self._id}:{name}:{self._revisions[name]}"

    def set(self, **values: Any) -> None:
        self._revisions.update(name for name, value in values.items() if self.values.get(name) != value)
        self.values |= values

    def reset(self, name: str) -> None:
        self._revisions[name] += 1

    def bind(self, widget: Callable[..., Any], name: str, label: str, **options: Any) -> Any:
        self.values[name] = widget(label, value=self[name], key=self.key(name), **options)
        return self[name]

    def number(self, parent: DeltaGenerator, name: str, label: str, least: float, **options: Any) -> None:
        # Given as `value`, a number could never be cleared again.
        st.session_state.setdefault(self.key(name), self[name])
        self.values[name] = parent.number_input(label, least, value=None, key=self.key(name), **options)

    @property
    def is_changed(self) -> bool:
        return bool(self.keys) or any(self[name] != value for name, value in self.start.items())

    @property
    def inputs(self) -> tuple[str, ...]:
        return _listed(self["inputs"])

    def connection(self) -> Connection:
        """Raises AssayError where the form is wrong."""
        kind, preset = self["preset"], self.preset
        fields = {name: self[name] for name in ("timeout", "retries") if self[name] is not None} | {
            "inputs": self.inputs,
            "profile": self._profile(),
        }
        if kind == STORED_MODEL:
            if self["model_id"] is None:
                raise AssayError("model_required", msg("Choose a model. A new one needs “Save model” first."))
            return agents.read_connection(agents.on_model(self["model_id"], self["prompt"]).model_dump() | fields)
        output = {name: self[f"output.{name}"].strip() for name in agents.Outputs.model_fields}
        fields |= {name: self[name] for name in ("preset", "price_in", "price_out")} | {
            "url": self["url"].strip(),
            "headers": agents.read_pairs(self["headers"], msg("Headers")),
            "output": output | {"fields": agents.read_pairs(output["fields"], msg("Further fields"))},
        }
        if kind == "http":
            marks = {name: self[f"marks.{name}"] or "" for name in ("model", "prompt")}
            marks["parameters"] = self["marks.parameters"]
            return agents.read_connection(fields | {"method": self["method"], "body": self.body(), "marks": marks})
        fields |= {name: self[name].strip() or None for name in ("model", "prompt") if name in preset.overridable}
        as_usual = preset.streaming == "always" or self["stream"] == (preset.streaming == "default")
        return agents.read_connection(
            fields
            | {
                "bot": self["bot"].strip() if preset.bot else None,
                "stream": None if as_usual else self["stream"],
                "parameters": agents.read_fields(self["parameters"], msg("Extra request fields")),
            }
        )

    def possible_keys(self) -> dict[str, str]:
        """None while the form is wrong."""
        try:
            return {} if self["preset"] == STORED_MODEL else agents.possible_keys(self.connection())
        except AssayError:
            return {}

    def take_key(self, value: str) -> None:
        """Move a value out of the request, and off the page."""
        if value not in self.possible_keys():
            return
        before = self.connection()
        connection, keys = agents.lift_keys(before, [value])
        was, now = values_of(before), values_of(connection)
        self.set(**{name: now[name] for name in ("url", "headers", "body", "parameters") if now[name] != was[name]})
        self.keys |= keys
        self.trials = []
        for name in keys:
            self.reset(name)
            self.values.pop(f"typed.{name}", None)

    def body(self) -> Any:
        if self["method"] == "GET":
            return None
        is_json = re.match(r'\s*(\{(?!\{)|["\[｛]|$)', self["body"])
        return agents.read_body(self["body"], self.inputs) if is_json else self["body"]

    def _profile(self) -> Profile:
        return Profile(
            prompt=self["profile.prompt"], **{name: _abilities(self[f"profile.{name}"]) for name in ABILITIES}
        )


def values_of(connection: Connection) -> dict[str, Any]:
    """As the widgets hold them."""
    return {
        **connection.model_dump(include={"url", "method", "model_id", "timeout", "retries", "price_in", "price_out"}),
        **{name: getattr(connection, name) or "" for name in ("model", "prompt", "bot")},
        **output_values(connection.output),
        **profile_values(connection.profile),
        "preset": connection.preset if connection.model_id is None else STORED_MODEL,
        "headers": agents.write_pairs(connection.headers),
        "body": _json(STARTING_BODY if connection.service.body else connection.body),
        "inputs": ", ".join(connection.inputs),
        "parameters": _json(connection.parameters or None),
        "stream": connection.streams,
        "marks.model": connection.marks.model or None,
        "marks.prompt": connection.marks.prompt or None,
        "marks.parameters": list(connection.marks.parameters),
    }


def output_values(output: agents.Outputs) -> dict[str, Any]:
    return {f"output.{name}": value for name, value in output} | {"output.fields": agents.write_pairs(output.fields)}


def profile_values(profile: Profile) -> dict[str, Any]:
    def written(abilities: Sequence[Ability]) -> str:
        return "\n".join(" ".join(f"{one.name}: {one.description}".split()).removesuffix(":") for one in abilities)

    return {"profile.prompt": profile.prompt} | {
        f"profile.{name}": written(getattr(profile, name)) for name in ABILITIES
    }


def _abilities(text: str) -> tuple[Ability, ...]:
    parts = ([*re.split("[:：]", line, maxsplit=1), ""] for line in text.splitlines() if line.strip())
    return tuple(Ability(name=name.strip(), description=description.strip()) for name, description, *_rest in parts)


def _listed(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, re.split("[,，、;；]", text)))))


def _json(value: Any) -> str:
    return "" if value is None else value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
