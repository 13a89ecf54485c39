"""The one way to keep a form: what is typed lasts until it is saved or discarded.

    with forms.Form(f"set:{set_id}:rename") as form:
        name = form.field(st.text_input, "name", _("Name"), summary.name)
        if st.button(_("Save")):
            sets.rename(set_id, name)
            form.clear()
            st.rerun()

A draft belongs to one person and to the form's name, so put the object's id in that. It is kept on the server, and
outlasts a change of view, page or language, Back, a reload and a restart. Streamlit sends a text box only when it
loses the focus, so forms.js posts each keystroke to `keystrokes`. The browser stores nothing.
"""

from collections import Counter
from collections.abc import Callable, Mapping
from copy import copy
from dataclasses import dataclass, field
from secrets import token_hex
from typing import Any, Self
from urllib.parse import urlsplit

import streamlit as st

from core import form_drafts
from core.errors import AssayError
from core.form_drafts import FormEntry
from core.translations import _, msg
from pages.widgets import keystrokes, visitor
from pages.widgets.text import escaped

_STATES, _RUN = "forms:states", "forms:run"
_UNSET: Any = object()
#: Fields whose names begin with this are Assay's own notes, and no change of the person's.
_NOTE = "_"
_HAD_KEY = f"{_NOTE}key:"


@dataclass
class _State:
    """One form in one browser tab."""

    draft_id: str
    #: Part of every widget's key, so a new one draws them all afresh.
    token: str = field(default_factory=lambda: token_hex(4))
    #: The fields that differ from their defaults.
    values: dict[str, Any] = field(default_factory=dict)
    defaults: dict[str, Any] = field(default_factory=dict)
    #: What each field's widget last held.
    seen: dict[str, Any] = field(default_factory=dict)
    revisions: Counter[str] = field(default_factory=Counter)
    #: Keys by name, each with the host that it was entered for. They are in no draft, and go with the tab.
    keys: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)
    #: For each key, its box and what that last held.
    boxes: dict[str, tuple[str, str]] = field(default_factory=dict, repr=False)
    #: It came on the screen with changes from before.
    restored: bool = False
    last_run: int = -2

    def key(self, name: str) -> str:
        return keystrokes.widget_key(self.draft_id, self.token, name, self.revisions[name])

    def put(self, name: str, value: Any) -> None:
        if value == self.defaults.get(name, _UNSET):
            if self.values.pop(name, _UNSET) is not _UNSET:
                form_drafts.change(self.draft_id, {}, [name])
        elif value != self.values.get(name, _UNSET):
            self.values[name] = value
            form_drafts.change(self.draft_id, {name: FormEntry(value, self.token)})

    def notice_changes(self) -> None:
        for name, before in list(self.seen.items()):
            if (value := st.session_state.get(self.key(name), before)) != before:
                self.seen[name] = value
                self.put(name, value)
        for name, (box, before) in list(self.boxes.items()):
            if box not in st.session_state:
                # Drawn again, it will be empty, which isn't the same as emptied.
                self.boxes[name] = box, ""
            elif (typed := st.session_state[box].strip()) != before:
                self.boxes[name] = box, typed
                self.hold(name, "", typed)

    def hold(self, name: str, host: str, key: str) -> None:
        self.defaults[_HAD_KEY + name] = False
        self.put(_HAD_KEY + name, bool(key))
        self.keys.pop(name, None)
        if key:
            self.keys[name] = host, key

    def empty_box(self, name: str) -> None:
        self.boxes.pop(name, None)
        self.revisions[_HAD_KEY + name] += 1

    def lost_keys(self) -> list[str]:
        had = (name.removeprefix(_HAD_KEY) for name in self.values if name.startswith(_HAD_KEY))
        return [name for name in had if name not in self.keys]

    def redraw(self, name: str) -> None:
        keystrokes.retire(self.key(name))
        self.seen.pop(name, None)
        self.revisions[name] += 1


def begin_run() -> None:
    """Note changed fields. Call it before the page is drawn, since the click that changed one may also hide it."""
    st.session_state[_RUN] = st.session_state.get(_RUN, 0) + 1
    for state in st.session_state.get(_STATES, {}).values():
        state.notice_changes()


class Form:
    """A form that keeps its JSON values as a draft. As a context, it notes a kept draft at its top, with Discard."""

    def __init__(self, name: str, defaults: Mapping[str, Any] | None = None) -> None:
        draft_id = form_drafts.id_of(st.session_state[visitor.OWNER], name)
        self._state: _State = st.session_state.setdefault(_STATES, {}).setdefault(draft_id, _State(draft_id))
        self.name, self._prefix = name, ""
        state, run = self._state, st.session_state.get(_RUN, 0)
        state.defaults |= defaults or {}
        kept = form_drafts.read(draft_id)
        if state.last_run < run - 1 and not any(state.key(name) in st.session_state for name in state.seen):
            state.values, state.seen = {name: entry.value for name, entry in kept.items()}, {}
            state.restored = self.changed
        else:
            # Another tab's typing must not change a form that is being filled in here.
            state.values |= {name: entry.value for name, entry in kept.items() if entry.writer == state.token}
            state.notice_changes()
        state.last_run = run
        self._made: tuple[str, int] = state.token, run

    def __enter__(self) -> Self:
        self._slot = st.empty()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_error: object) -> None:
        # Only now are the defaults known. A draft begun on this screen gets no notice, which would move the form.
        if kind is None and self._state.restored and self.changed:
            with self._slot.container(horizontal=True, vertical_alignment="center", key=self.key("kept")):
                st.badge(_("A draft that you haven't saved was kept."), icon=":material/history:", color="orange")
                st.button(
                    _("Discard draft"),
                    self.key("discard"),
                    on_click=self.clear,
                    type="tertiary",
                    icon=":material/undo:",
                )

    def part(self, name: object) -> "Form":
        """Return the same form, with the names of its fields under this one."""
        part = copy(self)
        part._prefix = f"{self._prefix}{name}/"  # noqa: SLF001
        return part

    def key(self, name: object) -> str:
        """Return a key for a button, or another widget whose value isn't kept."""
        return f"draft-{self._state.token}-{self._prefix}{name}"

    @property
    def changed(self) -> bool:
        state = self._state
        typed = (
            value != state.defaults.get(name, _UNSET) for name, value in state.values.items() if not _is_note(name)
        )
        return any(typed) or bool(state.keys or state.lost_keys())

    def get(self, name: str, default: Any = None) -> Any:
        """Return a field's value, whether or not it is on the screen. It works in a callback too."""
        state, name = self._state, self._prefix + name
        if name in state.seen and (key := state.key(name)) in st.session_state:
            return st.session_state[key]
        return state.values.get(name, state.defaults.get(name, default))

    def __getitem__(self, name: str) -> Any:
        return self.get(name)

    @property
    def _is_left_over(self) -> bool:
        """Say whether this is an earlier run's form, emptied since.

        A click that crosses a save still carries the old widgets' values, and Streamlit calls their callbacks.
        """
        token, run = self._made
        return token != self._state.token and run != int(st.session_state.get(_RUN, 0))

    def default(self, name: str, value: Any) -> None:
        """Give a default to a value that has no widget."""
        self._state.defaults[self._prefix + name] = value

    def set(self, name: str, value: Any) -> None:
        """Set a field, or keep a value that has no widget. A widget that was drawn already shows it on the next run."""
        if self._is_left_over:
            return
        full = self._prefix + name
        if full in self._state.seen and (self.get(name) != value or self._state.values.get(full, value) != value):
            self._state.redraw(full)
        self._state.put(full, value)

    def field(self, widget: Callable[..., Any], name: str, label: str, default: Any = _UNSET, **options: Any) -> Any:
        """Draw a Streamlit input with the kept value. A select box's or radio's default is an option, not its index."""
        state, full, kind = self._state, self._prefix + name, widget.__name__
        default = state.defaults.get(full, _BLANKS.get(kind)) if default is _UNSET else default
        state.defaults[full] = default
        kept = state.values.get(full, default)
        value = _offered(kind, kept, default, options)
        # A number that is out of range may be only half typed.
        typing = kind == "number_input" and state.key(full) in st.session_state
        if kept == default:
            state.put(full, default)
        elif value != kept and not typing:
            st.toast(escaped(_("“{label}” can't be what it was any more. Check it.", label=label)), duration="long")
            state.redraw(full)
            state.put(full, value)
        key = state.key(full)
        if kind == "number_input" and (options.pop("blank", False) or default is None):
            # Streamlit lets a number be cleared only if it is made with no value.
            st.session_state.setdefault(key, value)
            start: dict[str, Any] = {"value": None}
        elif kind in ("selectbox", "radio"):
            start = {"index": None if value is None else list(options["options"]).index(value)}
        else:
            start = {"default" if "options" in options else "value": value}
        shown = widget(label, key=key, **start, **options)
        if shown != state.seen.get(full, shown):
            state.put(full, shown)
        state.seen[full] = shown
        return shown

    def base(self, latest: int) -> int:
        """Return the version the draft began from: the latest until something changes. Call it before any field."""
        name = f"{_NOTE}{self._prefix}base"
        if self.changed and name in self._state.values:
            return int(self._state.values[name])
        if self._state.values.get(name, latest) != latest:
            self.clear()
        self._state.put(name, latest)
        return latest

    def rebase(self, latest: int) -> None:
        """Base the draft on the latest version, once the person has been told of it."""
        self._state.put(f"{_NOTE}{self._prefix}base", latest)

    def clear(self) -> None:
        """Empty the form, after a save or to discard it. Rerun or leave the page next."""
        state = self._state
        keystrokes.retire(state.token)
        form_drafts.change(state.draft_id, {}, None)
        vars(state).update(vars(_State(state.draft_id, last_run=state.last_run)))

    def secret(self, name: str, label: str, url: str, placeholder: str = "", parent: Any = st) -> str:
        """Draw a box for a key, and give the key. It is held for this URL's host alone, and asked again if gone."""
        state, full, host = self._state, self._prefix + name, _host(url)
        state.notice_changes()
        held_for, key = state.keys.get(full, ("", ""))
        if held_for and host != held_for:
            del state.keys[full]
            state.empty_box(full)
        elif key:
            state.keys[full] = host, key
        if full in state.keys:
            placeholder = _("Entered. Type to replace it.")
        elif full in state.lost_keys():
            placeholder = _("Enter the key again")
        box = self.key(f"key-{name}-{state.revisions[_HAD_KEY + full]}")
        parent.text_input(label, key=box, type="password", autocomplete="off", placeholder=placeholder)
        state.boxes.setdefault(full, (box, ""))
        return state.keys.get(full, ("", ""))[1]

    def hold(self, name: str, url: str, key: str) -> None:
        """Take a key that came some other way, such as in a pasted command. An empty one drops it."""
        self._state.empty_box(self._prefix + name)
        self._state.hold(self._prefix + name, _host(url), key)

    def keys(self, url: str) -> dict[str, str]:
        """Return the keys that are held for this URL's host, by name."""
        self._state.notice_changes()
        held = ((name, key) for name, (host, key) in self._state.keys.items() if host in ("", _host(url)))
        return {name.removeprefix(self._prefix): key for name, key in held if name.startswith(self._prefix)}

    def require_keys(self, url: str) -> None:
        """Refuse once if a key that had been entered is gone, or is another host's. Call it before saving."""
        state, usable = self._state, {self._prefix + name for name in self.keys(url)}
        if gone := [name for name in (*state.lost_keys(), *state.keys) if name not in usable]:
            for name in gone:
                state.hold(name, "", "")
            raise AssayError("key_required", _KEY_GONE)


_BLANKS: dict[str, Any] = {"text_input": "", "text_area": "", "checkbox": False, "toggle": False, "multiselect": []}
_KEY_GONE = msg(
    "The key that you entered is gone: it isn't kept through a reload, or for another host. "
    "Enter it again, or go on once more without it."
)


def _is_note(name: str) -> bool:
    return name.startswith(_NOTE) or f"/{_NOTE}" in name


def _offered(kind: str, value: Any, default: Any, options: Mapping[str, Any]) -> Any:
    """Return the value if the widget can still take it, or else a fallback. An option may have been deleted since."""
    if kind == "number_input" and value is not None:
        least, most = options.get("min_value"), options.get("max_value")
        whole = any(isinstance(each, int) for each in (default, least, most, options.get("step")))
        if not isinstance(value, int | float) or (whole and value != int(value)):
            return default
        fits = (least is None or value >= least) and (most is None or value <= most)
        return (int(value) if whole else float(value)) if fits else default
    if kind == "number_input":
        return None if options.get("blank") else default
    if "options" not in options or options.get("accept_new_options"):
        return value
    known = list(options["options"])
    if isinstance(value, list):
        return [each for each in value if each in known]
    needs_one = kind == "radio" or options.get("required")
    return value if value in known else default if needs_one and default in known else None


def _host(url: str) -> str:
    try:
        parts = urlsplit(url.strip())
    except ValueError:
        return url
    return f"{parts.scheme}://{parts.netloc}".lower() if parts.netloc else ""
