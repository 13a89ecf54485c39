"""Evaluators: versioned ways to score an answer, by a judge, by rules or by code."""

from core.conversations import Subject
from core.evaluators import operators  # It fills OPERATORS.
from core.evaluators.bindings import bind
from core.evaluators.checks import check, require_model
from core.evaluators.claims import Claim
from core.evaluators.code import MODULES, Code
from core.evaluators.cosine import Meaning
from core.evaluators.criteria import MOST_CRITERIA, Criterion, criterion_score, weighted
from core.evaluators.debugger import MOST_CASES, EvaluatorTrial, debug, debug_pairs, subject_for, typed_subject
from core.evaluators.examples import CODE_EXAMPLES
from core.evaluators.expectations import as_expectation, expectation_column
from core.evaluators.interview import Prompted
from core.evaluators.judge import Judge, blank_judge, from_template
from core.evaluators.kinds import KIND_NAMES, KINDS, SPEC, KindName, Spec
from core.evaluators.labels import BLANK_LABEL
from core.evaluators.offers import OFFERS, PURPOSE_NAMES, Feed, offer_name, offered, source_column, suggested
from core.evaluators.paid_calls import Exchange
from core.evaluators.pairwise import PairJudge, Pairwise, Preference, pairwise_from_template
from core.evaluators.references import checklist_items, is_process, without_process_marker
from core.evaluators.retrieval import RETRIEVAL_NAMES
from core.evaluators.rule import OPERATORS, Operator, Rule
from core.evaluators.rules import Rules
from core.evaluators.samples import (
    DebugSample,
    likely_outputs,
    sample_sets,
    sample_tasks,
    set_headers,
    set_sample,
    task_sample,
)
from core.evaluators.scorer import Scorer, added_instruction, estimated_tokens
from core.evaluators.service import Service
from core.evaluators.stored import (
    EVALUATORS,
    EvaluatorVersion,
    access,
    by_reference,
    check_keys,
    commit,
    copy,
    create,
    delete,
    free_name,
    key_names,
    listed,
    provide_in,
    rename,
    version,
    versions,
)
from core.evaluators.structured import json_path
from core.evaluators.task_file import from_task_file, pairwise_from_task_file, pairwise_to_task_file, to_task_file
from core.evaluators.templates import PAIRWISE_TEMPLATES, POLICY, TEMPLATES, Template
from core.evaluators.text import items as list_items
from core.evaluators.text import rough_tokens
from core.evaluators.variables import ANSWER_FIELDS, ANY_FIELD, BUILT_IN, CASE_FIELDS, LACKING, Source, canonical

# The names that release 0.1.0 exported.
Sample = DebugSample
Trial = EvaluatorTrial
