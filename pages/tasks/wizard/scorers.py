"""Step 4: the evaluator versions, and where each one's variables come from."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress

import streamlit as st

from core import agents, evaluators, tasks
from core.errors import AssayError, NotFound
from core.evaluators import Source
from core.tasks import EvaluatorDraft
from core.text import shortened
from core.translations import _
from pages.evaluators.editor import new_evaluator_panel
from pages.evaluators.fields import OWN_NAMES
from pages.tasks.wizard import recorded
from pages.tasks.wizard.state import Wizard, connection_of
from pages.widgets.text import escaped

Connections = Iterable[agents.Connection | None]


def show(wizard: Wizard) -> None:
    was = wizard.entered.evaluators
    recorded.hint(wizard)
    any_evaluator = bool(evaluators.listed() or was)
    if any_evaluator:
        connections = [connection_of(variant) for variant in wizard.draft.variants]
        wizard.enter(
            evaluators=choose_evaluators(wizard.key("scoring"), was, tasks.headers(wizard.entered), connections)
        )
    if not wizard.entered.evaluators:
        st.caption(_("With no evaluator, the task collects the outputs for people to annotate."))
    feed = _feed(wizard)
    if feed and any_evaluator:
        names = ", ".join(str(evaluators.offer_name(key)) for key in evaluators.suggested(feed))
        st.caption(_("Suggested for this set and agent: {names}. Choose them above, or make them below.", names=names))
    label, making = _("Make a new evaluator"), wizard.key("making")
    with st.expander(label, icon=":material/add:", key=making, on_change="rerun") if any_evaluator else st.container():
        if evaluator_id := new_evaluator_panel("wizard:evaluator", feed):
            made = EvaluatorDraft(version_id=evaluators.versions(evaluator_id)[0].id)
            wizard.enter(evaluators=(*wizard.entered.evaluators, made))
            wizard.redraw()
    if st.session_state.get(making):
        wizard.unsaved = _("The new evaluator needs “Save evaluator” first.")


def _feed(wizard: Wizard) -> evaluators.Feed | None:
    """Look at the cases once for each visit to this step. An earlier step says what is wrong with them."""
    if (key := wizard.key("feed")) not in st.session_state:
        with suppress(AssayError):
            st.session_state[key] = tasks.feed(wizard.draft)
    found: evaluators.Feed | None = st.session_state.get(key)
    return found


def check(wizard: Wizard) -> None:
    tasks.check(wizard.draft, wizard.task_id, "evaluators")


def choose_evaluators(
    key: str, was: Sequence[EvaluatorDraft], headers: Sequence[str], connections: Connections
) -> tuple[EvaluatorDraft, ...]:
    """Ask for the evaluators. A stored one is listed by its id, and one that a task file defined or named by name."""
    names: dict[int | str, str] = {each.evaluator_id: each.name for each in evaluators.listed()}
    before: dict[int | str, EvaluatorDraft] = {}
    for draft in was:
        if draft.name:
            before[draft.name], names[draft.name] = draft, _("{name} (from the task file)", name=draft.name)
        elif draft.version_id:
            with suppress(NotFound):
                version = evaluators.version(draft.version_id)
                # A deleted one has no versions to choose from, like one of a task file.
                choice = f"deleted:{version.id}" if version.deleted else version.evaluator_id
                before[choice] = draft
                names.setdefault(choice, _("{name} (deleted)", name=version.name))
    default = [choice for choice in before if choice in names]
    chosen = st.multiselect(
        _("Evaluators"), names, default, names.__getitem__, key=key, placeholder=_("Choose up to ten"), select_all=False
    )
    sources = sources_of(headers, connections)
    return tuple(_one(f"{key}:{each}", each, names[each], before.get(each), sources) for each in chosen)


def sources_of(headers: Sequence[str], connections: Connections) -> dict[Source, str]:
    reported = [name for connection in connections if connection for name in connection.reports]
    columns = {name: OWN_NAMES[name] for name in evaluators.CASE_FIELDS} | {name: name for name in headers}
    fields = {name: OWN_NAMES.get(name, name) for name in (*evaluators.ANSWER_FIELDS, *reported)}
    sources = {Source("column", name): _("Column: {name}", name=label) for name, label in columns.items()}
    return sources | {Source("output", name): _("Agent output: {name}", name=label) for name, label in fields.items()}


def map_variables(
    key: str, spec: evaluators.Spec | evaluators.Pairwise, before: Mapping[str, Source], sources: dict[Source, str]
) -> dict[str, Source]:
    """Ask where each variable comes from. A built-in one is in the mapping only if its source isn't the usual."""
    mapping, options = {}, list(sources)
    with st.container(horizontal=True):
        for name in spec.variables:
            usual = (
                Source("column" if name in evaluators.CASE_FIELDS else "output", name)
                if name in evaluators.BUILT_IN
                else None
            )
            if usual and usual not in sources and name not in before:
                continue
            wanted = before.get(name) or usual
            guess = tasks.guess_column(
                wanted.name if wanted else name, list(dict.fromkeys(source.name for source in options))
            )
            start = wanted if wanted in sources else next((source for source in options if source.name == guess), None)
            index = options.index(start) if start else None
            source = st.selectbox(
                escaped(f"{OWN_NAMES.get(name, '')} {{{{{name}}}}}".strip()),
                options,
                index,
                sources.__getitem__,
                key=f"{key}:{name}",
                placeholder=_("Choose"),
                width=240,
            )
            if source and source != usual:
                mapping[name] = source
    return mapping


def _one(
    key: str, choice: int | str, title: str, was: EvaluatorDraft | None, sources: dict[Source, str]
) -> EvaluatorDraft:
    draft = was or EvaluatorDraft()
    with st.container(border=True, gap="xsmall"):
        with st.container(horizontal=True, vertical_alignment="center"):
            heading = st.container()
            if isinstance(choice, int):
                versions = {version.id: version for version in evaluators.versions(choice)}
                version_id = st.selectbox(
                    _("Version"),
                    versions,
                    list(versions).index(draft.version_id) if draft.version_id in versions else 0,
                    lambda id_: shortened(f"v{versions[id_].number} {versions[id_].note}", 30),
                    key=f"{key}:version",
                    label_visibility="collapsed",
                    width=200,
                )
                draft = draft.model_copy(update={"version_id": version_id})
        spec = draft.spec or evaluators.version(draft.version_id or 0).spec
        heading.markdown(f"**{escaped(title)}** :gray[{evaluators.KIND_NAMES[spec.kind]}]")
        return draft.model_copy(update={"mapping": map_variables(f"{key}:map", spec, draft.mapping, sources)})
