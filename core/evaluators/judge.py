"""The judge: an evaluator that has a model score the answer."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, Self

from core import placeholders, prompts
from core.conversations import Subject
from core.errors import AssayError
from core.evaluators.criteria import Criterion, check_criteria
from core.evaluators.judge_scorer import JudgeScorer
from core.evaluators.judge_settings import JudgeSettings
from core.evaluators.specs import KindScorer, ScorerTools
from core.evaluators.templates import ITEM, POLICY, TEMPLATES, known_template, template_key
from core.evaluators.text import rough_tokens
from core.evaluators.variables import BUILT_IN, NotApplicable, Source, Values, canonical_names
from core.settings import Language
from core.translations import Message, msg
from core.verdicts import Scale


class Judge(JudgeSettings):
    label = msg("Judge")
    about = msg("A model reads each answer and scores it by a rubric.")
    own_keys = ("template", "prompt", "criteria")

    kind: Literal["judge"] = "judge"

    @property
    def itemised(self) -> bool:
        """Say whether its score is a share of items, of which by default all must be met."""
        return self.claims or self.needs == "checklist"

    @property
    def criterion_names(self) -> tuple[str, ...]:
        return tuple(each.name for each in self.criteria)

    @property
    def variables(self) -> tuple[str, ...]:
        return tuple(name for name in self.named if name != POLICY or self.policy is None)

    @property
    def optional_inputs(self) -> tuple[str, ...]:
        return tuple(name for name in self.variables if name in self.optional and name not in BUILT_IN)

    @property
    def named(self) -> tuple[str, ...]:
        """List the variables that its prompts need, with the policy even if it has its own."""
        itemised = self.needs == "checklist"
        names = [name for name in placeholders.variables(self.prompt) if not (itemised and name == ITEM)]
        names += [name for name in placeholders.variables(self.checklist_prompt or "") if name != ITEM]
        names += placeholders.variables(self.process_prompt or "")
        names += [name for each in self.criteria for name in placeholders.variables(each.line)]
        if itemised or self.checklist_prompt or self.process_prompt:
            names.append("reference")
        if self.needs == "history":
            names.append("history")
        return canonical_names(names)

    @classmethod
    def from_keys(cls, given: dict[str, Any], scale: dict[str, Any], folder: Path, language: Language) -> Self:
        """Make a judge from a task file's keys. Beside a prompt, `template` only records where that came from."""
        start: dict[str, Any] = {"language": (language := given.get("language", language))}
        if "prompt" not in given:
            template = from_template(template_key(given.pop("template", "criteria")), language)
            start, scale = template.model_dump(), {"lower_is_better": template.scale.lower_is_better} | scale
            if template.itemised:
                all_met = scale.get("low", 0) if scale["lower_is_better"] else scale.get("high", 1)
                scale = {"threshold": all_met} | scale
        return super().from_keys(start | given, scale, folder, language)

    def check(self) -> None:
        for prompt in (self.prompt, self.checklist_prompt, self.process_prompt):
            if prompt is not None and not placeholders.variables(prompt):
                blind = msg(
                    "The prompt shows the judge nothing to score. Add a variable such as {name}.", name="{{output}}"
                )
                raise AssayError("invalid_prompt", blind)
        itemised = self.prompt if self.needs == "checklist" else self.checklist_prompt
        if itemised is not None and ITEM not in placeholders.variables(itemised):
            no_item = msg("A checklist prompt is asked once for each item, so it needs {name}.", name="{{item}}")
            raise AssayError("invalid_prompt", no_item)
        self._check_lists()
        if self.policy is not None and not self.policy.strip():
            raise AssayError("invalid_prompt", msg("The policy is empty. Write it, or leave it to a column."))
        wanted = [POLICY] if self.policy or self.needs == POLICY else []
        for name in (*wanted, *self.optional):
            if name not in self.named:
                raise AssayError("invalid_prompt", msg("The prompt doesn't use {name}.", name=f"{{{{{name}}}}}"))

    def _check_lists(self) -> None:
        check_criteria(self.criteria)
        by_reference = self.needs == "checklist" or self.checklist_prompt or self.process_prompt
        if sum(map(bool, (self.claims, self.criteria, by_reference))) > 1:
            mixed = msg("A judge scores criteria, or claims, or checklist and process references. Choose one.")
            raise AssayError("invalid_prompt", mixed)
        for name in ("context", "output") if self.claims else ():
            if name not in self.named:
                raise AssayError("invalid_prompt", msg("The prompt doesn't use {name}.", name=f"{{{{{name}}}}}"))

    def scorer(self, tools: ScorerTools) -> KindScorer:
        return JudgeScorer(self, tools.chat, tools.transcript)

    def estimated_tokens(self, subject: Subject, mapping: Mapping[str, Source]) -> tuple[int, int]:
        # Before a run there is no answer, so what an agent may report is taken to be there.
        reported = {name: getattr(subject.answer, name) or [] for name in ("context", "tool_calls")}
        answer = subject.answer.model_copy(update=reported | {"latency_ms": 0, "tokens": 0, "state": {}})
        try:
            questions, _ = JudgeScorer(self, None).questions(Values(replace(subject, answer=answer), mapping))
        except NotApplicable:
            return 0, 0
        sent, received = self.tokens_for(questions, subject)
        # A list of claims repeats the answer, and quotes as much again.
        received += 2 * rough_tokens(subject.answer.output) * self.claims + received * len(self.criteria) // 2
        return sent, min(received, self.max_tokens * len(questions)) if self.max_tokens else received

    def details(self) -> list[tuple[Message, str]]:
        return [
            *super().details(),
            (msg("Criteria"), "\n".join(f"{each.weight:g} × {each.line}" for each in self.criteria)),
            (msg("Policy"), self.policy or ""),
            (msg("Prompt for a checklist"), self.checklist_prompt or ""),
            (msg("Prompt for a process"), self.process_prompt or ""),
        ]

    def usual_name(self) -> tuple[Message, Message | str]:
        template = TEMPLATES.get(self.template or "")
        return (template.name, template.description) if template else super().usual_name()


def from_template(key: str, language: Language, *, model_id: int | None = None) -> Judge:
    template = known_template(key, TEMPLATES)
    all_or_fail = template.needs == "checklist" or key == "claims"
    return Judge(
        prompt=prompts.read(f"judges/{key}", language),
        template=key,
        language=language,
        model_id=model_id,
        scale=Scale(lower_is_better=template.lower_is_better, threshold=1 if all_or_fail else None),
        claims=key == "claims",
        criteria=_usual_criteria(language) if key == "criteria" else (),
        needs=template.needs,
        optional=template.optional,
        scope=template.scope,
        checklist_prompt=prompts.read("judges/checklist", language) if template.any_reference else None,
        process_prompt=prompts.read("judges/process", language) if template.any_reference else None,
    )


def _usual_criteria(language: Language) -> tuple[Criterion, ...]:
    rows = (line.split(" | ") for line in prompts.read("judges/parts/usual_criteria", language).splitlines())
    return tuple(Criterion(name=name, weight=float(weight), description=text) for name, weight, text in rows)


def blank_judge(language: Language) -> Judge:
    """Make a judge from which to start writing one's own prompt."""
    return Judge(prompt=prompts.read("judges/parts/own", language), language=language)
