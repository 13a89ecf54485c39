"""A variant's name when nobody types one, and what a variant is, in words."""

import re
from contextlib import suppress

from core import agents
from core.errors import NotFound
from core.tasks import PlannedVariant, VariantDraft
from core.text import in_a_line
from core.translations import _

_NUMBERED = re.compile(r"(?:variant|Prompt|提示词) \d+")


def agent_name(version: agents.AgentVersion) -> str:
    """Name a variant that calls this version. An agent's only version needs no number."""
    return version.name if len(agents.versions(version.agent_id)) == 1 else f"{version.name} v{version.number}"


def split_name(variant: VariantDraft) -> tuple[VariantDraft, str]:
    """Return the variant under its automatic name, and the name that was typed for it, or blank."""
    version = None
    with suppress(NotFound):
        version = agents.version(variant.agent_version_id) if variant.agent_version_id else None
    if variant.name_follows or (variant.name_follows is None and _looks_made(variant, version)):
        return variant, ""
    made = variant.column or variant.override.model or (agent_name(version) if version else variant.name)
    return variant.model_copy(update={"name": made}), variant.name


def description(variant: PlannedVariant) -> str:
    prompt = variant.override.prompt
    shown = ((label, in_a_line(text) if text == prompt else text) for label, text in variant.summary() if text)
    return " · ".join(_("{label}: {value}", label=label, value=text) for label, text in shown)


def _looks_made(variant: VariantDraft, version: agents.AgentVersion | None) -> bool:
    """Guess whether the name only says what the variant is, where its draft doesn't record who named it."""
    made = {variant.column, variant.override.model, variant.inline.connection.model if variant.inline else None}
    if variant.agent_version_id and not version and variant.override == agents.Override():
        # Its agent is deleted, and the name may well have been that agent's.
        return True
    if version:
        name, number = version.name, version.number
        made |= {name, f"{name} v{number}", f"{name}@{number}", f"v{number}"}
    return variant.name in made or bool(_NUMBERED.fullmatch(variant.name))
