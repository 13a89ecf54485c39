"""Fills in the prompts that plan topics and write cases."""

from collections.abc import Sequence

from core import agents, knowledge, prompts
from core.generation.batches import Batch
from core.generation.material import evenly
from core.generation.request import UNSUPPORTED, GenerationRequest

#: Of an agent's own prompt, which goes into every call.
PROMPT_CHARACTERS = 4000
OUTLINE_LINES = 30


def topics_wanted(request: GenerationRequest) -> int:
    return min(max(request.count // 3, 3), 25)


def planning(request: GenerationRequest, profile: agents.Profile, documents: Sequence[knowledge.Document]) -> str:
    bases = (base for base in knowledge.listed() if base.id in request.knowledge_ids)
    names = [document.name for base in bases for document in knowledge.documents(base.id)]
    headings = (passage.heading or passage.text[:60] for document in documents for passage in document.passages)
    outline = list(dict.fromkeys([*names, *(" ".join(heading.split())[-100:] for heading in headings)]))
    outline = evenly(outline, OUTLINE_LINES) if len(outline) > OUTLINE_LINES else outline
    context = _joined(_agent(request, profile), _section(request, "outline", _bullets(outline)))
    name = _of_mode(request, "plan")
    return _filled(request, name, scenario=request.scenario, context=context, count=str(topics_wanted(request)))


def writing(request: GenerationRequest, profile: agents.Profile, batch: Batch, number: int) -> str:
    """Build the prompt that writes a batch. `number` picks who is asking, so that batches on one subject differ."""
    subjects = list(dict.fromkeys(batch.subjects))
    passages = "\n".join(_tagged(subject.passage) for subject in subjects if subject.passage)
    topics = _bullets([subject.topic for subject in subjects if not subject.passage])
    voices = _filled(request, _of_mode(request, "voices")).splitlines()
    quotes = bool(passages) and batch.kind not in UNSUPPORTED
    context = _joined(
        _agent(request, profile),
        _section(request, "passages", passages),
        _section(request, "topics", topics),
        _section(request, "examples", request.examples.strip()),
        _section(request, "avoid", _bullets(batch.avoid)),
    )
    quotation = _filled(request, "parts/quotation_field") + " " if quotes else ""
    return _filled(
        request,
        _of_mode(request, "write"),
        scenario=request.scenario,
        context=context,
        count=str(len(batch.subjects)),
        kind=_filled(request, f"kinds/{batch.kind}"),
        voice=voices[number % len(voices)],
        grounds=_filled(request, _of_mode(request, "parts/quote" if quotes else "parts/no_quote")),
        form=_filled(request, f"forms/{batch.form}", kind=batch.kind, quotation=quotation),
    )


def _of_mode(request: GenerationRequest, name: str) -> str:
    return f"scenarios/{name}" if request.writes_scenarios else name


def _tagged(passage: knowledge.DocumentPassage) -> str:
    return f'<passage section="{passage.heading}">\n{passage.text}\n</passage>'


def _agent(request: GenerationRequest, profile: agents.Profile) -> str:
    groups = {"tools": profile.tools, "skills": profile.skills, "sub_agents": profile.sub_agents}
    lists = {
        name: _bullets([f"{ability.name}: {ability.description}".rstrip(": ") for ability in abilities])
        for name, abilities in groups.items()
    }
    sections = {"agent": profile.prompt.strip()[:PROMPT_CHARACTERS], **lists}
    return _joined(*(_section(request, name, text) for name, text in sections.items()))


def _section(request: GenerationRequest, name: str, text: str) -> str:
    return _filled(request, f"parts/{name}", text=text) if text else ""


def _filled(request: GenerationRequest, name: str, **values: str) -> str:
    return prompts.filled(f"generation/{name}", request.written_in, **values)


def _bullets(lines: Sequence[str]) -> str:
    return "\n".join(f"- {line}" for line in lines)


def _joined(*sections: str) -> str:
    return "\n\n".join(filter(None, sections))
