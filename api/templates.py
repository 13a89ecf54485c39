"""The built-in judges."""

from typing import Literal

from fastapi import APIRouter
from pydantic import BaseModel, Field

from core import caller, evaluators

router = APIRouter(tags=["evaluators"])


class JudgeTemplate(BaseModel):
    template: str = Field(description="What a definition names.")
    name: str
    description: str
    prompt: str
    variables: list[str]
    scope: Literal["turn", "conversation"]
    lower_is_better: bool


@router.get("/judge-templates")
def list_judge_templates(pairwise: bool = False) -> list[JudgeTemplate]:
    """In the language of `Accept-Language`. With `pairwise`, those that choose between two outputs."""
    language = caller.current().language

    def shown(key: str, template: evaluators.Template) -> JudgeTemplate:
        spec = evaluators.pairwise_from_template(key, language) if pairwise else evaluators.from_template(key, language)
        return JudgeTemplate(
            template=key,
            name=str(template.name),
            description=str(template.description),
            prompt=spec.prompt,
            variables=list(spec.variables),
            scope=template.scope,
            lower_is_better=template.lower_is_better,
        )

    return [shown(*each) for each in (evaluators.PAIRWISE_TEMPLATES if pairwise else evaluators.TEMPLATES).items()]
