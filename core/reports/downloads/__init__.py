"""A task's report and results as files."""

from typing import TYPE_CHECKING

from core import lazy

if TYPE_CHECKING:
    from core.reports.downloads.background import INLINE_RESULTS, Download, downloads, in_background, prepare, prepared
    from core.reports.downloads.formats import FORMATS, check_format, content, file_name, write
else:
    lazy.export(__name__)
