"""What a generation is asked for."""

import math
import re
from typing import Literal

from pydantic import BaseModel

from core import limits
from core.errors import AssayError
from core.settings import Language
from core.translations import msg

Kind = Literal["fact", "application", "reasoning", "unanswerable", "routine", "complex", "refusal", "handover"]

KINDS: dict[Kind, int] = {"fact": 50, "application": 20, "reasoning": 20, "unanswerable": 10}
SCENARIO_KINDS: dict[Kind, int] = {"routine": 40, "complex": 30, "refusal": 20, "handover": 10}
#: The kind of a scenario that was drafted from a transcript. No request asks for it.
RETOLD = "retold"
#: The kinds that lie outside the material, and so quote none of it.
UNSUPPORTED: tuple[Kind, ...] = ("unanswerable", "handover")
#: The kinds that take more than looking something up, and the least percentage of cases that they make.
DEMANDING: tuple[Kind, ...] = ("application", "reasoning")
LEAST_DEMANDING = 30
USUAL_CONVERSATIONS = 20


class GenerationRequest(BaseModel, frozen=True, extra="forbid", protected_namespaces=()):
    #: The description: who uses the agent, and for what.
    scenario: str
    mode: Literal["questions", "scenarios"] = "questions"
    count: int = 20
    model_id: int
    #: The set to append to. Without one, a set is made under `name`.
    set_id: int | None = None
    name: str = ""
    knowledge_ids: tuple[int, ...] = ()
    agent_version_id: int | None = None
    #: By default, the description's.
    language: Language | None = None
    #: Weights, which needn't add up to 100. Only the kinds of the mode count.
    mix: dict[Kind, int] = KINDS
    #: The percentage of cases that are turns of a conversation.
    conversations: int = USUAL_CONVERSATIONS
    #: A query a line. A tab or a bar parts it from its reference.
    examples: str = ""
    concurrency: int | None = None

    @property
    def written_in(self) -> Language:
        chinese, latin = re.findall(r"[\u4e00-\u9fff]", self.scenario), re.findall(r"[A-Za-z]+", self.scenario)
        return self.language or ("zh" if len(chinese) > len(latin) else "en")

    @property
    def example_queries(self) -> list[str]:
        return [query for line in self.examples.splitlines() if (query := re.split(r"[\t|｜]", line)[0].strip())]

    @property
    def writes_scenarios(self) -> bool:
        return self.mode == "scenarios"

    @property
    def weights(self) -> dict[Kind, int]:
        """Return the weight of each kind of the mode. Scenarios have their usual mix unless this one names theirs."""
        if self.writes_scenarios and self.mix.keys().isdisjoint(SCENARIO_KINDS):
            return SCENARIO_KINDS
        return {kind: self.mix.get(kind, 0) for kind in (SCENARIO_KINDS if self.writes_scenarios else KINDS)}

    @property
    def conversation_cases(self) -> float:
        """Return how many of the cases should be turns of scripted conversations."""
        return 0 if self.writes_scenarios else self.count * self.conversations / 100

    @property
    def quotas(self) -> dict[Kind, int]:
        """Return how many cases of each kind to write. Rounding never takes the demanding kinds below their share."""
        quotas = dict(zip(self.weights, apportion(self.count, list(self.weights.values())), strict=True))
        if self.writes_scenarios:
            return quotas
        while sum(quotas[kind] for kind in DEMANDING) < least_demanding(self.count):
            quotas["fact" if quotas["fact"] >= quotas["unanswerable"] else "unanswerable"] -= 1
            quotas[max(DEMANDING, key=lambda kind: self.mix.get(kind, 0) / (quotas[kind] + 1))] += 1
        if self.mix.get("unanswerable") and not quotas["unanswerable"] and quotas["fact"] > 1:
            quotas["fact"], quotas["unanswerable"] = quotas["fact"] - 1, 1
        return quotas

    def check(self) -> None:
        if not self.scenario.strip():
            raise AssayError("scenario_required", msg("Write a description: who uses the agent, and for what."))
        limits.check("max_scenario_characters", len(self.scenario), msg("Characters in a description"))
        limits.check("max_scenario_characters", len(self.examples), msg("Characters in the examples"))
        if self.count < 1:
            raise AssayError("invalid_count", msg("Ask for at least one case."))
        limits.check("max_generated_cases", self.count, msg("Cases from one generation"))
        if self.concurrency is not None and self.concurrency < 1:
            raise AssayError("invalid_concurrency", msg("Concurrency must be at least 1."))
        limits.check("max_concurrency", self.concurrency or 1, msg("Concurrency"))
        if not 0 <= self.conversations <= 100:
            raise AssayError("invalid_share", msg("The share of conversations must be from 0 to 100."))
        if self.writes_scenarios and self.conversations not in (0, USUAL_CONVERSATIONS):
            raise AssayError("invalid_share", msg("Scenarios take no share of conversations: each is one already."))
        self._check_mix()

    def _check_mix(self) -> None:
        weights, demanding = self.weights.values(), sum(self.mix.get(kind, 0) for kind in DEMANDING)
        if self.writes_scenarios:
            if min(weights) < 0 or not any(weights):
                raise AssayError("invalid_mix", msg("The mix needs a share above 0, and none below."))
        elif not demanding or min(weights) < 0 or 100 * demanding < LEAST_DEMANDING * sum(weights):
            too_easy = msg("Application and reasoning must make at least {least}% of the mix.", least=LEAST_DEMANDING)
            raise AssayError("invalid_mix", too_easy)


def least_demanding(cases: int) -> int:
    return math.ceil(cases * LEAST_DEMANDING / 100)


def apportion(total: int, weights: list[int]) -> list[int]:
    """Split a total into whole shares that add up to it, by largest remainder."""
    whole = sum(weights) or 1
    shares = [total * weight // whole for weight in weights]
    by_remainder = sorted(range(len(weights)), key=lambda number: -(total * weights[number] % whole))
    for number in by_remainder[: total - sum(shares)]:
        shares[number] += 1
    return shares
