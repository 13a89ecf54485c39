"""The evaluator that is a user's function, in full Python. Only a task file or `assay.evaluate` can name one."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from core import hosts
from core.evaluators.returned import ROW, arguments, score_of, with_content
from core.evaluators.specs import Kind, KindScorer, ScorerTools
from core.evaluators.variables import BUILT_IN, Values, canonical_names
from core.settings import Language
from core.translations import Message, msg, verbatim
from core.verdicts import Scale, Score


class PythonFunction(Kind):
    label = verbatim("Python")
    about = msg("Your own function, with any library.")
    own_keys = ("python",)
    calls_out = True
    storable = False

    kind: Literal["python"] = "python"
    python: hosts.Function
    timeout: float | None = Field(default=None, ge=0.001)
    scale: Scale = Scale()

    @property
    def optional(self) -> tuple[str, ...]:
        function = self.python
        named = (*function.required, *function.optional)
        return *function.optional, *(name for name in (*BUILT_IN, ROW) if function.takes_rest and name not in named)

    @property
    def variables(self) -> tuple[str, ...]:
        return canonical_names(name for name in (*self.python.required, *self.optional) if name != ROW)

    @property
    def optional_inputs(self) -> tuple[str, ...]:
        return tuple(name for name in self.variables if name in self.optional and name not in BUILT_IN)

    @property
    def function(self) -> hosts.Function:
        return self.python

    @classmethod
    def from_keys(cls, given: dict[str, Any], scale: dict[str, Any], folder: Path, language: Language) -> Self:
        found = hosts.find(str(given["python"]), folder, given.pop("interpreter", None), scores=True)
        return super().from_keys(given | {"python": found}, scale, folder, language)

    def check(self) -> None:
        """It was imported when the task file was read."""

    def essence(self) -> dict[str, Any]:
        # Each checkout has it in another folder.
        own = self.python.model_dump(exclude={"target", "place"}) | {"name": self.python.name}
        return self.model_dump(exclude={"timeout"}) | {"python": own}

    def scorer(self, tools: ScorerTools) -> KindScorer:
        return FunctionScorer(self, tools)

    def details(self) -> list[tuple[Message, str]]:
        return [(msg("Function"), self.python.name), (msg("Code"), self.python.source)]


class FunctionScorer(KindScorer):
    def __init__(self, spec: PythonFunction, tools: ScorerTools) -> None:
        self._spec, self._tools, self._optional = spec, tools, spec.optional

    @asynccontextmanager
    async def resources(self) -> AsyncIterator[None]:
        spec, tools = self._spec, self._tools
        self._client = hosts.FunctionClient(spec.python, tools.access, tools.stop, timeout=spec.timeout)
        try:
            yield
        finally:
            await self._client.close()

    async def score(self, values: Values, paid: object) -> Score:
        sent = with_content(arguments(values, self._spec.python.required, self._optional), values)
        reply, _exchange = await self._client.call("score", sent, attachments=values.attachments)
        score = score_of(reply, self._spec.scale)
        assert score
        return score
