"""Sets: cases with named columns, as one editable draft and numbered versions that never change.

Other packages of core may also use `draft`, for queries on cases, and `sheets`, for spreadsheets of any meaning.
"""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.note_headers import NOTE_HEADERS
    from core.sets.background import INLINE_ROWS, start_import
    from core.sets.catalogue import (
        copy,
        create,
        create_in,
        delete,
        dismiss_failure,
        free_name,
        get,
        listed,
        named,
        rename,
        to_fill,
    )
    from core.sets.columns import add_column, change_column, header_key, remove_column
    from core.sets.draft import SETS
    from core.sets.edits import add_cases, add_rows, append_to, delete_cases, edit_case
    from core.sets.exports import FORMATS, export, export_to, exported, faults_as_csv
    from core.sets.formats import ConvertedSheet
    from core.sets.headers import Layout
    from core.sets.history import (
        by_reference,
        commit,
        commit_in,
        locate,
        looks_like_scenarios,
        restore,
        version,
        versions,
    )
    from core.sets.imports import (
        Imported,
        ImportTarget,
        Mode,
        from_file,
        import_files,
        import_sheets,
        import_target,
        name_for,
    )
    from core.sets.masks import shows_personal_data
    from core.sets.overlap import Origin, export_origin
    from core.sets.parser import ImportOptions, ParsedSheet, RowFault, SheetChoice, read_mapping, understand
    from core.sets.previews import Duplicate, ImportRefused, Preview, preview, read_files
    from core.sets.queries import CaseChange, VersionDifference, cases, conversation, difference, has_conversations
    from core.sets.remarks import Remark, remarks_on
    from core.sets.rules import check_size
    from core.sets.selection import Selection, SelectionCounts, by_conversation
    from core.sets.shapes import (
        RECORDED_OUTPUT,
        ROLES,
        CasePage,
        Column,
        NewCase,
        SetCase,
        SetSummary,
        SetVersion,
        Status,
    )
    from core.sets.sheets import EXTENSIONS, Sheet, Upload, file_name
    from core.sets.templates import scenario_template, template

    # The names that release 0.1.0 exported.
    Case = SetCase
    Difference = VersionDifference
    Fault = RowFault
    Source = ParsedSheet
    Target = ImportTarget
else:
    lazy.export(__name__)
