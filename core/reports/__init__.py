"""Reports: a task's figures, comparisons, gates and downloads. docs/numbers.md says what each figure means."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.reports import drilldown, markup, phrases, sections
    from core.reports.between import TaskComparison, compare_tasks, previous_run
    from core.reports.breakdown import Breakdown, Dimension, Group, breakdown, categories, dimensions
    from core.reports.comparison import Comparison, Preferences
    from core.reports.configuration import configuration
    from core.reports.differences import Difference
    from core.reports.document import document
    from core.reports.downloads import FORMATS, check_format, write
    from core.reports.gate_text import gate_failure, gate_lines
    from core.reports.gates import Gate, check_gates, shown_gates
    from core.reports.headline import SOURCE_NAMES, Figure, headline_figures
    from core.reports.junit import write_junit
    from core.reports.notebook import as_notebook_html, url_of
    from core.reports.rates import Rate
    from core.reports.report import Report, report
    from core.reports.scores import BANDS, Scores
    from core.reports.tables import Cell, Table, TableColumn
    from core.reports.terminal import as_text
    from core.reports.trend import Trend, trend
    from core.reports.verdict_counts import BASIS_NAMES, Basis
    from core.tasks import check_baseline

    # The names that release 0.1.0 exported.
    Column = TableColumn
    drilling = drilldown
    wording = phrases
else:
    lazy.export(__name__)
