"""The form that asks what to generate, from what, and into which set."""

from collections.abc import Callable, Mapping
from typing import Any

import streamlit as st

from core import agents, generation, knowledge, sets
from core.errors import AssayError
from core.settings import settings
from core.translations import _, msg
from pages.generate import parts
from pages.widgets import links, refusals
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
    if earlier and earlier.task_id:
        links.go("generate", job=earlier.id)
    if earlier and earlier.error:
        st.error(escaped(_("Failed: {reason}", reason=earlier.error)), icon=":material/error:")
        if earlier.tokens.total:
            st.caption(str(earlier.tokens))
    if parts.read_only():
        st.info(_("An editor can have a model write cases here."))
        return
    count = min(20, settings().max_generated_cases)
    request = earlier.request if earlier else generation.GenerationRequest(scenario="", model_id=0, count=count)
    with Form(f"generate:again:{earlier.id}" if earlier else "generate", _starting_values(request)) as form:
        left, right = st.columns([3, 2], gap="large")
        with left:
            fields = _what(form, request.model_id if earlier else None)
            with st.expander(_("Advanced"), key=form.key("advanced")):
                fields |= _advanced(form, fields["mode"] == "scenarios")
            starting = st.button(_("Generate cases"), form.key("start"), type="primary", icon=":material/auto_awesome:")
            outcome = st.container()
        with right, st.container(border=True):
            st.caption(_("Optional. With documents, each case quotes its source, so you can check it."))
            files = parts.uploader(_("Reference documents"), form)
            kept = _kept(form, earlier)
            fields |= _context(form, request)
    if starting:
        with outcome, refusals.shown():
            if fields["model_id"] is None:
                raise AssayError("model_required", msg("Choose a model. A new one needs “Save model” first."))
            if form["target"] == "append" and fields["set_id"] is None:
                raise AssayError("set_required", msg("Choose the set to add the cases to."))
            fresh = parts.documents(files)
            kept = [document for document in kept if document.name not in {new.name for new in fresh}]
            started = generation.start(generation.GenerationRequest(**fields), [*kept, *fresh])
            form.clear()
            links.go("generate", job=started)


def _starting_values(request: generation.GenerationRequest) -> dict[str, Any]:
    """Return the form's starting values, from the defaults or the request of a generation that didn't finish."""
    values = request.model_dump(include={"scenario", "mode", "count", "name", "set_id", "conversations", "examples"})
    shares = generation.KINDS | generation.SCENARIO_KINDS | request.weights
    values.update(shares.items())
    if request.writes_scenarios:
        values["conversations"] = generation.USUAL_CONVERSATIONS
    return values | {
        "target": "new" if request.set_id is None else "append",
        "language": request.language or "auto",
        "knowledge_ids": [base.id for base in knowledge.listed() if base.id in request.knowledge_ids],
        "concurrency": request.concurrency or settings().default_concurrency,
        "agent_id": _agent_of(request),
    }


def _agent_of(request: generation.GenerationRequest) -> int:
    for agent in agents.listed() if request.agent_version_id else ():
        if any(version.id == request.agent_version_id for version in agents.versions(agent.agent_id)):
            return agent.agent_id
    return 0


def _what(form: Form, model_id: int | None) -> dict[str, Any]:
    modes = {"questions": _("Questions and answers"), "scenarios": _("Scenarios for a simulated user")}
    mode = _choice(
        form, st.segmented_control, "mode", _("What to write"), modes, required=True, label_visibility="collapsed"
    )
    example = _("For example: customers of an online shop ask about delivery, returns and refunds.")
    if mode == "scenarios":
        example = _("For example: customers of an online shop cancel or change orders. Name any test orders to use.")
    fields: dict[str, Any] = {"mode": mode, "set_id": None, "name": ""}
    fields["scenario"] = form.field(st.text_area, "scenario", _("Description"), placeholder=example, height=110)
    fields["model_id"] = model_picker(_("Model"), form, "model", model_id)
    listed = sets.listed()
    targets = {"new": _("A new set"), "append": _("An existing set")}
    with st.container(horizontal=True, vertical_alignment="bottom"):
        most = settings().max_generated_cases
        fields["count"] = form.field(
            st.number_input, "count", _("Number of cases"), min_value=1, max_value=most, width=130
        )
        if _choice(form, st.segmented_control, "target", _("Put them in"), targets, required=True) == "new":
            fields["name"] = form.field(st.text_input, "name", _("Set name"))
        else:
            names = {summary.id: summary.name for summary in listed}
            fields["set_id"] = _choice(form, st.selectbox, "set_id", _("Set"), names, placeholder=_("Choose a set"))
    if any(each.id == fields["set_id"] and each.cases and each.scenarios != (mode == "scenarios") for each in listed):
        st.warning(str(generation.MIXED), icon=":material/warning:")
    return fields


def _context(form: Form, request: generation.GenerationRequest) -> dict[str, Any]:
    bases = {base.id: base.name for base in knowledge.listed()}
    hint = _("None chosen") if bases else _("Make one on the Knowledge bases tab")
    chosen = _choice(
        form, st.multiselect, "knowledge_ids", _("Knowledge bases"), bases, placeholder=hint, select_all=False
    )
    if not set(request.knowledge_ids) <= bases.keys():
        st.caption(_("A knowledge base of the last try has been deleted."))
    latest = {agent.agent_id: agent for agent in agents.listed()}
    # An entry of its own, since a box that starts with a choice can't be emptied.
    names = {0: _("None chosen")} | {agent_id: agent.name for agent_id, agent in latest.items()}
    agent_id = _choice(form, st.selectbox, "agent_id", _("Agent"), names, placeholder=names[0])
    if request.agent_version_id and not _agent_of(request):
        st.caption(_("The agent of the last try has been deleted."))
    if not agent_id:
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


def _kept(form: Form, earlier: generation.GenerationProgress | None) -> list[knowledge.Document]:
    """Offer the earlier documents by name, since a browser can't be handed a file back. Return those chosen."""
    if earlier is None or not (documents := generation.documents_of(earlier.id)):
        return []
    names = [document.name for document in documents]
    chosen = form.field(
        st.multiselect, "kept", _("Documents from the last try"), names, options=names, select_all=False
    )
    return [document for document in documents if document.name in chosen]


def _advanced(form: Form, scenarios: bool) -> dict[str, Any]:
    languages = {"auto": _("As the description"), "zh": "中文", "en": "English"}
    share = {"min_value": 0, "max_value": 100}
    first, second, third = st.columns(3)
    language = _choice(form, first.selectbox, "language", _("Language of the cases"), languages)
    concurrency = form.field(
        second.number_input, "concurrency", _("Concurrency"), min_value=1, max_value=settings().max_concurrency
    )
    kinds, conversations = generation.SCENARIO_KINDS if scenarios else generation.KINDS, 0
    if not scenarios:
        conversations = form.field(third.number_input, "conversations", _("In conversations (%)"), step=10, **share)
    mix = {
        kind: form.field(column.number_input, kind, f"{parts.KIND_NAMES[kind]} (%)", step=5, **share)
        for kind, column in zip(kinds, st.columns(len(kinds)), strict=True)
    }
    if scenarios:
        hint = _("One brief a line, or paste two columns from Excel: brief and right outcome.")
    else:
        least = generation.LEAST_DEMANDING
        st.caption(_("Application and reasoning must make at least {least}% of the mix.", least=least))
        hint = _("One question a line, or paste two columns from Excel: question and answer.")
    examples = form.field(st.text_area, "examples", _("Example cases to imitate"), placeholder=hint)
    return {
        "language": None if language == "auto" else language,
        "conversations": conversations,
        "concurrency": concurrency,
        "mix": mix,
        "examples": examples,
    }


def _choice(
    form: Form, widget: Callable[..., Any], name: str, label: str, names: Mapping[Any, str], **options: Any
) -> Any:
    return form.field(widget, name, label, options=names, format_func=names.__getitem__, **options)
