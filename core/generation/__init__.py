"""Generating cases from a description, documents and an agent, and reviewing them."""

from core.generation.lifecycle import (
    GenerationProgress,
    cancel,
    documents_of,
    get,
    latest,
    paused,
    request_fields,
    resume,
    start,
    start_here,
    under_way,
    wait,
)
from core.generation.request import KINDS, LEAST_DEMANDING, SCENARIO_KINDS, USUAL_CONVERSATIONS, GenerationRequest, Kind
from core.generation.review import (
    Coverage,
    GeneratedCase,
    Show,
    accept,
    coverage,
    has_notes,
    keep_accepted,
    not_accepted,
    reject,
    rejected_with,
    review_counts,
    to_review,
    unreviewed,
)
from core.generation.to_set import MIXED

# The names that release 0.1.0 exported.
Progress = GenerationProgress
Request = GenerationRequest
