"""The Reports page: the list of reports, or one task's."""

from pages.widgets import links


def page() -> None:
    # Imported here, so that a page which only wants the download menu doesn't load the charts.
    from pages.reports import detail, report_list

    if task_id := links.number("task"):
        detail.show(task_id)
    else:
        report_list.show()
