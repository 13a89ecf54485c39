"""The evaluator that is an HTTP service. It gets the variables as a JSON object, and answers with a score."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import Annotated, Any, ClassVar, Literal

from pydantic import AfterValidator, Field
from yarl import URL

from core import limits
from core.errors import AssayError
from core.evaluators.returned import ROW, arguments, score_of, with_content
from core.evaluators.specs import Kind, KindScorer, ScorerTools
from core.evaluators.variables import BUILT_IN, Values, canonical_names
from core.llm import CallError, Fault, addresses, endpoint
from core.llm.exchange import Request, Response
from core.llm.faults import fault_of
from core.llm.frames import parsed
from core.llm.transport import RETRIES, Transport
from core.text import json_text
from core.translations import Message, msg, verbatim
from core.verdicts import Scale, Score


class Service(Kind):
    label = msg("Service")
    about = msg("Your own HTTP service, or a Python function that assay host serves.")
    own_keys = ("url",)
    calls_out = True
    takes_any_variable = True
    EXAMPLE: ClassVar[str] = '{"score": 1, "reason": "…"}'

    kind: Literal["service"] = "service"
    url: Annotated[str, AfterValidator(str.strip)]
    #: `{{secret}}` stands for the key, and `{{secret_NAME}}` for another.
    headers: Annotated[dict[str, str], AfterValidator(endpoint.sendable)] = {}
    #: It doesn't apply to a case that lacks one of these.
    required: Annotated[tuple[str, ...], AfterValidator(canonical_names)] = ()
    timeout: float | None = Field(default=None, ge=0.001)
    retries: int = Field(default=RETRIES, ge=0, le=10)
    requests_per_minute: int | None = Field(default=None, ge=1, lt=2**31)
    scale: Scale = Scale()

    @property
    def variables(self) -> tuple[str, ...]:
        """List the variables that a form asks about. It is sent all the others too."""
        return canonical_names(("query", "reference", "output", *self.required))

    @property
    def key_names(self) -> list[str]:
        return sorted(endpoint.key_names_in(self.headers))

    def check(self) -> None:
        url = addresses.parse_url(self.url)
        addresses.check_host(url.host or "")
        endpoint.refuse_keys(url.query)
        limits.check("max_reply_seconds", self.timeout or 0, msg("Seconds for a reply"))
        if "{{" in self.url:
            raise AssayError("invalid_url", msg("The URL takes no variables. They are sent in the body."))

    def essence(self) -> dict[str, Any]:
        return self.model_dump(exclude={"timeout", "retries", "requests_per_minute"})

    def scorer(self, tools: ScorerTools) -> KindScorer:
        return ServiceScorer(self, tools)

    def details(self) -> list[tuple[Message, str]]:
        return [(msg("Address"), self.url)]


class ServiceScorer(KindScorer):
    def __init__(self, spec: Service, tools: ScorerTools) -> None:
        self._spec, self._tools = spec, tools
        self._headers = endpoint.request_headers(spec.headers, tools.access.keys)

    @asynccontextmanager
    async def resources(self) -> AsyncIterator[None]:
        spec, tools = self._spec, self._tools
        self._transport = Transport(
            spec.url, tools.access, tools.stop, timeout=spec.timeout, retries=spec.retries, impatient=tools.impatient
        )
        try:
            yield
        finally:
            await self._transport.close()

    async def score(self, values: Values, paid: object) -> Score:
        subject = values.subject
        names = dict.fromkeys([*subject.columns, *subject.answer.fields, *BUILT_IN, *values.mapping, ROW])
        sent = {name: subject.answer.fields.get(name) for name in names} | arguments(values, self._spec.required, names)

        async def read(response: Response) -> Score:
            reply = parsed(text := response.masked(await response.text()))
            detail = {"exchange": response.exchange()} if self._tools.transcript is not None else {}
            if isinstance(reply, dict) and (score := score_of(reply, self._spec.scale, detail)):
                return score
            if isinstance(error := isinstance(reply, dict) and reply.get("error"), dict) and "kind" in error:
                # As `assay host` reports a function's exception.
                raise CallError(Fault.exception, verbatim(str(error.get("message"))))
            wrong = msg(
                "The reply is no score, such as {example}: {said}", example=Service.EXAMPLE, said=response.quoted()
            )
            kind = fault_of(200, text) if error else Fault.reply
            raise CallError(Fault.exception if kind is Fault.reply else kind, wrong)

        body = json_text(with_content(sent, values))
        request = Request("POST", URL(self._spec.url), self._headers, body, attachments=values.attachments)
        return await self._transport.call(request, read)
