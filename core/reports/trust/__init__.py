"""Finding what to mend: a judge, by trials on people's labels; an agent, by its failures; a set's references."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.reports.trust import sections
    from core.reports.trust.groups import FailureGroup, failure_groups
    from core.reports.trust.held_back import FEWEST_HELD_BACK
    from core.reports.trust.references import Doubtful, references_to_check
    from core.reports.trust.theme_job import FAILURES, calls_needed, cancel_grouping, failures_of, group_failures
    from core.reports.trust.themes import Theme, Themes, themes
    from core.reports.trust.trial_job import commit_trial, discard_trial, judges, start_trial, stored_version
    from core.reports.trust.trials import (
        JudgeTrial,
        Outcome,
        SplitOutcome,
        TrialResult,
        split_outcome,
        trial_outcome,
        trials,
        with_committed,
    )

    # The names that release 0.1.0 exported.
    Trial = JudgeTrial
    Tried = TrialResult
else:
    lazy.export(__name__)
