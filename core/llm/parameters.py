"""A chat request's parameters, adapted to what the endpoint says that it refuses. A model's name is never asked."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from core.llm.faults import CallError, Fault

_CAP, _NEW_CAP = "max_tokens", "max_completion_tokens"
#: The parameters that a call can do without, and how a refusal names each.
_DISPENSABLE = {
    _CAP: _CAP,
    _NEW_CAP: _NEW_CAP,
    "temperature": "temperature",
    "top_p": "top_p",
    "response_format": "response_format|json_object|json mode",
    "stream_options": "stream_options|include_usage",
}
_THINKS_ONLY_IN_STREAMS = re.compile(r"enable[ _]thinking.{0,80}stream")
_ONLY_STREAMS = re.compile(r"only supports? stream|stream\W{0,2} must be (set to )?true")


@dataclass(frozen=True)
class Adaptation:
    #: Each refused parameter, with the name that the endpoint takes instead, if any.
    renamed: Mapping[str, str | None] = field(default_factory=dict)
    #: Values that the endpoint insists on.
    forced: Mapping[str, Any] = field(default_factory=dict)

    def apply(self, extra: Mapping[str, Any], asked: Mapping[str, Any]) -> dict[str, Any]:
        """Merge a model's extra fields and a call's own into the parameters to send. The call's win; None is unset."""
        own = {name: value for name, value in asked.items() if value is not None}
        if _CAP in own and _NEW_CAP in extra:
            own[_NEW_CAP] = own.pop(_CAP)
        wanted = {**extra, **own, **self.forced}
        if wanted.get("stream"):
            # A stream reports its tokens only when asked to.
            given = wanted.get("stream_options")
            wanted["stream_options"] = {"include_usage": True, **(given if isinstance(given, dict) else {})}
        return {new: value for name, value in wanted.items() if (new := self.renamed.get(name, name))}

    def after(self, error: CallError, sent: Mapping[str, Any]) -> "Adaptation | None":
        """Return the adaptation to try next, or None if the error refuses no parameter that can be changed."""
        reply = (error.exchange or {}).get("reply", {})
        if reply.get("status") not in (400, 422) or error.kind is not Fault.request:
            return None
        said = reply["body"].lower()
        if not sent.get("stream"):
            # DashScope thinks only in a stream. Thinking is switched off unless it was asked for.
            if _THINKS_ONLY_IN_STREAMS.search(said) and "enable_thinking" not in sent:
                return Adaptation(self.renamed, {**self.forced, "enable_thinking": False})
            if _THINKS_ONLY_IN_STREAMS.search(said) or _ONLY_STREAMS.search(said):
                return Adaptation(self.renamed, {**self.forced, "stream": True})
        # The first one named is the one refused: the rest may be advice, or an echo of the request.
        found = ((re.search(pattern, said), name) for name, pattern in _DISPENSABLE.items() if name in sent)
        if not (named := [(match.start(), name) for match, name in found if match]):
            return None
        refused = min(named)[1]
        if earlier := next((name for name, new in self.renamed.items() if new == refused), None):
            return Adaptation({**self.renamed, earlier: None, refused: None}, self.forced)
        instead = {_CAP: _NEW_CAP if _NEW_CAP in said else None, _NEW_CAP: _CAP}.get(refused)
        return Adaptation({**self.renamed, refused: instead}, self.forced)
