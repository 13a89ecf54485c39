"""An audit in the JSON report. Its keys are public: add to them, and rename none."""

from typing import Any

from core.annotation.audit import Agreement
from core.reports.report import Report


def corrected(report: Report, variant: int) -> dict[str, Any] | None:
    if not report.audit:
        return None
    found = report.audit.variants[variant]
    return {
        "pass_rate": found.estimate.value if found.estimate else None,
        "interval": list(found.estimate.interval) if found.estimate else None,
        "conversations": found.conversations,
        "results": found.results,
    }


def audit(report: Report) -> dict[str, Any] | None:
    if not (found := report.audit):
        return None
    return {
        **{name: getattr(found, name) for name in ("conversations", "results", "labelled", "rescored")},
        "verdict": agreement_json(found.verdict),
        "evaluators": {report.plan.evaluators[i].name: agreement_json(each) for i, each in found.evaluators.items()},
    }


def agreement_json(found: Agreement) -> dict[str, Any]:
    return {
        "agreement": found.value,
        "interval": found.interval and list(found.interval),
        "too_generous": found.lenient,
        "too_strict": found.strict,
        **{name: getattr(found, name) for name in ("kappa", "both_pass", "both_fail", "disputed", "conversations")},
    }
