"""Reports: a task's figures, comparisons, gates and downloads. docs/numbers.md says what each figure means."""

from core.reports import drilling, markup, sections, wording
from core.reports.between import TaskComparison, compare_tasks, previous_run
from core.reports.breakdown import Breakdown, Dimension, Group, breakdown, categories, dimensions
from core.reports.comparison import Comparison, Preferences
from core.reports.configuration import configuration
from core.reports.counting import BASIS_NAMES, Basis
from core.reports.differences import Difference
from core.reports.document import document
from core.reports.downloads import FORMATS, check_format, write
from core.reports.gates import Gate, check_baseline, check_gates, gate_lines
from core.reports.headline import SOURCE_NAMES, Figure, headline_figures
from core.reports.junit import write_junit
from core.reports.rates import Rate
from core.reports.report import Report, report
from core.reports.scores import BANDS, Scores
from core.reports.tables import Cell, Column, Table
from core.reports.terminal import as_text
from core.reports.trend import Trend, trend

__all__ = [
    "BANDS",
    "BASIS_NAMES",
    "FORMATS",
    "SOURCE_NAMES",
    "Basis",
    "Breakdown",
    "Cell",
    "Column",
    "Comparison",
    "Difference",
    "Dimension",
    "Figure",
    "Gate",
    "Group",
    "Preferences",
    "Rate",
    "Report",
    "Scores",
    "Table",
    "TaskComparison",
    "Trend",
    "as_text",
    "breakdown",
    "categories",
    "check_baseline",
    "check_format",
    "check_gates",
    "compare_tasks",
    "configuration",
    "dimensions",
    "document",
    "drilling",
    "gate_lines",
    "headline_figures",
    "markup",
    "previous_run",
    "report",
    "sections",
    "trend",
    "wording",
    "write",
    "write_junit",
]
