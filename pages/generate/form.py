"""What to generate, from what, and into which set."""

from typing import Any

import streamlit as st

from core import agents, generation, knowledge, sets
from core.errors import AssayError
from core.settings import settings
from core.translations import _, msg
from pages.generate import parts
from pages.widgets import links, refusals, unsaved
from pages.widgets.forms import Form
from pages.widgets.model_picker import model_picker
from pages.widgets.text import escaped


def show() -> None:
    for running in generation.under_way():
        label = _("“{name}” is being generated.", name=running.set_name)
        links.link(escaped(label), "generate", icon=":material/hourglass_top:", job=running.id)
    for paused in generation.paused():
        label = _("Generating “{name}” has paused. Resume it.", name=paused.set_name)
        links.link(escaped(label), "generate", icon=":material/pause:", job=paused.id)
    earlier = None if (again := links.number("again")) is None else generation.get(again)
    if earlier and earlier.error:
        st.error(escaped(_("Failed: {reason}", reason=earlier.error)), icon=":material/error:")
        if earlier.tokens.total:
            st.caption(str(earlier.tokens))
    _fill(earlier)

    left, right = st.columns([3, 2], gap="large")
    with left, unsaved.form("generate"):
        fields = _what()
        with st.expander(_("Advanced")):
            fields |= _advanced()
        starting = st.button(
            _("Generate cases"), type="primary", key="generate:start", icon=":material/auto_awesome:",
            disabled=parts.read_only(),
        )  # fmt: skip
        outcome = st.container()
    with right, st.container(border=True):
        st.caption(_("Optional. With documents, each case quotes its source, so you can check it."))
        files = parts.uploader(_("Reference documents"), "generate:files")
        kept = _kept(earlier)
        fields |= _context()
    if starting:
        with outcome, refusals.shown():
            if fields["model_id"] is None:
                raise AssayError("model_required", msg("Choose a model. A new one needs “Save model” first."))
            if st.session_state["generate:target"] == "append" and fields["set_id"] is None:
                raise AssayError("set_required", msg("Choose the set to add the cases to."))
            fresh = parts.documents(files)
            kept = [document for document in kept if document.name not in {new.name for new in fresh}]
            links.go("generate", job=generation.start(generation.Request(**fields), [*kept, *fresh]))


def _fill(earlier: generation.Progress | None) -> None:
    """With the defaults, or with the request of a generation that didn't finish."""
    state = st.session_state
    source = earlier.id if earlier else None
    if "generate:scenario" in state and source in (None, state.get("generate:source")):
        return
    count = min(20, settings().max_generated_cases)
    request = earlier.request if earlier else generation.Request(scenario="", model_id=0, count=count)
    values = request.model_dump(exclude={"mix"} if earlier else {"mix", "model_id"})
    values |= {kind: request.mix.get(kind, 0) for kind in generation.KINDS}
    values |= {
        "source": source,
        "target": "new" if request.set_id is None else "append",
        "language": request.language or "auto",
        "knowledge_ids": [base.id for base in knowledge.listed() if base.id in request.knowledge_ids],
        "concurrency": request.concurrency or settings().default_concurrency,
        "agent_id": _agent_of(request),
    }
    state.update({f"generate:{name}": value for name, value in values.items()})


def _agent_of(request: generation.Request) -> int | None:
    for agent in agents.listed() if request.agent_version_id else ():
        if any(version.id == request.agent_version_id for version in agents.versions(agent.agent_id)):
            return agent.agent_id
    return None


def _what() -> dict[str, Any]:
    example = _("For example: customers of an online shop ask about delivery, returns and refunds.")
    fields: dict[str, Any] = {"set_id": None, "name": ""}
    fields["scenario"] = st.text_area(_("Scenario"), key="generate:scenario", placeholder=example, height=110)
    fields["model_id"] = model_picker(_("Model"), Form("generate"), "model", st.session_state.get("generate:model_id"))
    targets = {"new": _("A new set"), "append": _("An existing set")}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        most = settings().max_generated_cases
        fields["count"] = st.number_input(_("Number of cases"), 1, most, key="generate:count", width=130)
        target = st.segmented_control(
            _("Put them in"), targets, format_func=targets.__getitem__, key="generate:target", required=True
        )
        if target == "new":
            fields["name"] = st.text_input(_("Set name"), key="generate:name")
        else:
            names = {summary.id: summary.name for summary in sets.listed()}
            fields["set_id"] = _choice(_("Set"), names, "generate:set_id", _("Choose a set"))
    return fields


def _context() -> dict[str, Any]:
    bases = {base.id: base.name for base in knowledge.listed()}
    chosen = st.multiselect(
        _("Knowledge bases"),
        bases,
        format_func=lambda base_id: bases.get(base_id, ""),
        key="generate:knowledge_ids",
        placeholder=_("None chosen") if bases else _("Make one on the Knowledge bases tab"),
        select_all=False,
    )
    latest = {agent.agent_id: agent for agent in agents.listed()}
    names = {agent_id: agent.name for agent_id, agent in latest.items()}
    agent_id = _choice(_("Agent"), names, "generate:agent_id", _("None chosen"))
    if agent_id is None:
        return {"knowledge_ids": chosen}
    profile = latest[agent_id].connection.profile
    st.caption(
        _(
            "The cases cover its profile. Tools: {tools}. Skills: {skills}. Sub-agents: {agents}.",
            tools=len(profile.tools),
            skills=len(profile.skills),
            agents=len(profile.sub_agents),
        )
    )
    return {"knowledge_ids": chosen, "agent_version_id": latest[agent_id].id}


def _kept(earlier: generation.Progress | None) -> list[knowledge.Document]:
    """A browser can't be handed a file back, so the earlier documents are offered by name."""
    if earlier is None or not (documents := generation.documents_of(earlier.id)):
        return []
    names = [document.name for document in documents]
    chosen = st.multiselect(
        _("Documents from the last try"), names, names, key=f"generate:kept:{earlier.id}", select_all=False
    )
    return [document for document in documents if document.name in chosen]


def _advanced() -> dict[str, Any]:
    languages = {"auto": _("As the scenario"), "zh": "中文", "en": "English"}
    first, second, third = st.columns(3)
    language = first.selectbox(_("Language of the cases"), languages, format_func=languages.__getitem__,
                               key="generate:language")  # fmt: skip
    conversations = second.number_input(_("In conversations (%)"), 0, 100, step=10, key="generate:conversations")
    concurrency = third.number_input(_("Calls at once"), 1, settings().max_concurrency, key="generate:concurrency")
    mix = {
        kind: column.number_input(f"{parts.KIND_NAMES[kind]} (%)", 0, 100, step=5, key=f"generate:{kind}")
        for kind, column in zip(generation.KINDS, st.columns(len(generation.KINDS)), strict=True)
    }
    st.caption(_("Application and reasoning must make at least {least}% of the mix.", least=generation.LEAST_DEMANDING))
    hint = _("One question a line, or paste two columns from Excel: question and answer.")
    examples = st.text_area(_("Example cases to imitate"), key="generate:examples", placeholder=hint)
    return {
        "language": None if language == "auto" else language,
        "conversations": conversations,
        "concurrency": concurrency,
        "mix": mix,
        "examples": examples,
    }


def _choice(label: str, names: dict[int, str], key: str, placeholder: str) -> int | None:
    if st.session_state.get(key) not in (None, *names):
        st.session_state[key] = None
    chosen: int | None = st.selectbox(label, names, None, names.__getitem__, key=key, placeholder=placeholder)
    return chosen
