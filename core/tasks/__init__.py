"""Tasks: set versions × variants × evaluator versions, run in the background."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.conversations import answer_of, transcript_of
    from core.tasks.checks import cell_warnings, check, check_repeatable, column_values, headers
    from core.tasks.columns import guess_column
    from core.tasks.criteria import machine_criteria, with_totals
    from core.tasks.dependents import Dependents, dependents
    from core.tasks.draft import (
        CaseFilter,
        EvaluatorDraft,
        PairwiseDraft,
        Recipient,
        Sample,
        TaskDraft,
        TaskGates,
        UserDraft,
        VariantDraft,
    )
    from core.tasks.dry_run import Tried, try_cases
    from core.tasks.error_names import ERROR_NAMES
    from core.tasks.estimates import Estimate, estimate
    from core.tasks.exports import as_task_file
    from core.tasks.feed import feed
    from core.tasks.functions import how_to_resume
    from core.tasks.gates import check_baseline, earlier_runs, keep_flags, keep_previous
    from core.tasks.isolation import state_warning, task_warnings
    from core.tasks.latest import Latest, latest_results
    from core.tasks.lifecycle import (
        cancel,
        copy_of,
        delete,
        pause,
        resume,
        revise,
        run_again,
        save,
        set_label,
        start,
        wait,
    )
    from core.tasks.plan import Plan, PlannedEvaluator, PlannedGates, PlannedModel, PlannedSet
    from core.tasks.progress import Progress, Spending, Tally, Usage, progress, progress_of, spending, standing, tallies
    from core.tasks.rerun import Retry, flagged, preview_retry, rerun_flagged, rescore, retry_errors
    from core.tasks.rescore_plan import Rescore, preview_rescore
    from core.tasks.same_call import to_resume
    from core.tasks.stored import (
        STATUS_NAMES,
        TASKS,
        Task,
        count,
        free_name,
        get,
        later_namesake,
        listed,
        named,
        overview,
        task_of,
    )
    from core.tasks.task_file import read_task_file, read_task_keys, task_file_schema
    from core.tasks.units import Unit, conversation_runs, paired_conversations, unit_of, units
    from core.tasks.variants import PlannedVariant
    from core.tasks.verdicts import apply_annotations
else:
    lazy.export(__name__)
