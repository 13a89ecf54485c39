"""Tasks to annotate in a browser, and what people said of them."""

from core import annotation, tasks
from core.annotation import results
from tests.support.tasks import numbered
from tests.support.waiting import until

TWO = [{"name": "old", "column": "output"}, {"name": "new", "column": "new"}]


def completed(task_id):
    until(lambda: tasks.get(task_id).status == "completed")
    return tasks.get(task_id)


def answered(count):
    return [case | {"output": case["query"] if number % 3 else "wrong"} for number, case in enumerate(numbered(count))]


def said(task, person, field):
    labels = {each.id: annotation.text_of(each.label_of(person), field) for each in results.stream(task.id)}
    return {result_id: text for result_id, text in labels.items() if text}
