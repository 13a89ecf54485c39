"""A reference in one of its three forms, with the markers that evaluators look for."""

import re
from collections.abc import Collection

from core.evaluators import checklist_items, is_process, without_process_marker
from core.generation.replies import WrittenTurn
from core.settings import Language

CHECKLIST = {"en": "[Checklist]", "zh": "【评分标准】"}
PROCESS = {"en": "[Process] ", "zh": "【过程判定】"}
_CALL = {"en": "Call {tool}: {action}", "zh": "调用 {tool}：{action}"}

_ARROW = re.compile(r"\s*(?:→|->|=>)\s*")
_BULLET = re.compile(r"^(?:[-*]\s+)?(?:\[[ xX]?\]\s*)?")
_CODE_NAME = r"[A-Za-z]\w*_\w+|[a-z]+[A-Z]\w*"
#: The ways in which a step names a tool.
_TOOL = re.compile(
    rf"(?:^|\b(?i:calls?|invokes?|uses?|runs?|then)\s+(?:the\s+)?(?:tool\s+)?)`?({_CODE_NAME})"
    r"|(?:调用|使用)(?:工具)?\s*[`「“]?([A-Za-z][\w.-]*_[\w.-]*)|调用(?:工具)?\s*[`「“]?([A-Za-z][\w.-]*)"
    r"|调用\s*[「“]?([\u4e00-\u9fff]+?)[」”]?\s*工具|\b([A-Za-z]\w+)\((?!s\))|\b(?i:the) ([\w-]+) tool\b",
    re.ASCII,
)


class UnknownTool(Exception):
    """A reference names a tool that the agent lacks, or a process none that it has."""


def written(turn: WrittenTurn, tools: Collection[str], language: Language) -> str:
    """Format a turn's reference. It is blank if the model gave none."""
    steps = turn.steps
    if not steps and is_process(turn.reference):
        steps = [("", step) for step in _ARROW.split(without_process_marker(turn.reference).strip()) if step]
        if not steps:
            return ""
    if steps:
        return PROCESS[language] + " → ".join(_steps(steps, tools, language))
    if points := turn.checklist or checklist_items(turn.reference):
        return "\n".join([CHECKLIST[language], *(f"- [ ] {_BULLET.sub('', point)}" for point in points)])
    return "" if turn.reference in CHECKLIST.values() else turn.reference


def outcome(turn: WrittenTurn, given: str) -> str:
    """Return a scenario's right outcome. A tool that it names must stand in `given`, the text that the model had."""
    if any(name not in given.lower() for name in _tools_in(turn.reference)):
        raise UnknownTool
    return turn.reference


def _tools_in(text: str) -> list[str]:
    return [name.lower() for found in _TOOL.findall(text) for name in found if name]


def _steps(steps: list[tuple[str, str]], tools: Collection[str], language: Language) -> list[str]:
    known, lines = {tool.lower(): tool for tool in tools}, []
    for given, action in steps:
        tool = "" if given.lower() in ("none", "null", "无") else given.strip("`()").lower()
        if any(name not in known and f"{name}工具" not in known for name in filter(None, [tool, *_tools_in(action)])):
            raise UnknownTool
        line = _CALL[language].format(tool=known.get(tool, given), action=action).rstrip(":： ") if tool else action
        lines.append(line)
    if not any(tool in line.lower() for line in lines for tool in known):
        raise UnknownTool
    return lines
