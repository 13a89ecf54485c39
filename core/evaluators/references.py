"""The two forms of reference besides a plain answer: a checklist and a process."""

import re

_BOX = re.compile(r"(?:^|(?<=[\s\]】:：;；。]))[-*－][ \t\u3000]{0,3}[\[［][ \u3000xX]?[\]］](?!\()")
_END_OF_ITEM = re.compile(r"\n[ \t\r]*(?:\n|【)")
_PROCESS = re.compile(r"【过程判定】|^[ \t]*[\[【](?:过程判定|process(?: [a-z]+)?)[\]】]", re.IGNORECASE | re.MULTILINE)


def checklist_items(reference: str) -> list[str]:
    """List a checklist's items. Each runs to the next box, blank line or heading."""
    found = (_END_OF_ITEM.split(part, maxsplit=1)[0].strip() for part in _BOX.split(reference)[1:])
    return [item for item in found if item]


def is_process(reference: str) -> bool:
    return _PROCESS.search(reference) is not None


def without_process_marker(reference: str) -> str:
    return _PROCESS.sub("", reference)
