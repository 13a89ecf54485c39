"""Reading a task's results, and annotating them.

`results` finds and reads a task's results, `pairing` matches two tasks' cases, and `workbook` lays out the columns
that people annotate in a download.
"""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.annotation.assignments import Share, assign, shares, unassign
    from core.annotation.case_view import CaseView, Side, column_values, most_turns, read_case, tags
    from core.annotation.choices import (
        Better,
        BlindPair,
        Chosen,
        blind_pair,
        choose,
        choose_better,
        chosen,
        my_choice,
        pair_step,
        swapped,
    )
    from core.annotation.conversation_view import ConversationView, conversations
    from core.annotation.earlier import Offer, accept_offers, offers
    from core.annotation.edits import annotate, person_named, withdraw
    from core.annotation.expectations import Expectation, expecting, preview_expectation, use_as_expectation
    from core.annotation.labels import combined, field_names, score_field, text_of
    from core.annotation.marked import Problem
    from core.annotation.navigation import Step, step
    from core.annotation.picked import recorded_columns
    from core.annotation.shapes import WHOLE, Annotation, Label
    from core.annotation.to_briefs import draft_briefs
    from core.annotation.to_set import Harvest, add_to_set
    from core.annotation.uploads import Change, UploadPreview, apply_upload, preview_upload
else:
    lazy.export(__name__)
