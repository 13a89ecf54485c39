"""Parses a task file's YAML, keeping as text what its author meant as text."""

from pathlib import Path
from typing import Any

import yaml
from yaml.reader import ReaderError

from core.errors import AssayError
from core.translations import msg

#: Under these keys `007`, `3.50`, `12:30` and `no` are text, not what YAML would make of them.
TEXT_KEYS = {"name", "label", "value", "values", "column", "sheets", "model", "bot", "set", "file"}
#: These hold a service's own JSON.
JSON_KEYS = {"body", "parameters", "extra"}


def parsed(path: Path) -> Any:
    try:
        loader = yaml.SafeLoader(path.read_bytes())
        node = loader.get_single_node()
        if not isinstance(node, yaml.MappingNode):
            raise AssayError(
                "invalid_task_file", msg("{file} must hold keys such as name, set and variants.", file=path.name)
            )
        _keep_text(node, set())
        return loader.construct_document(node)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        # YAML's own message quotes the line, which may hold a key.
        mark, problem = getattr(error, "problem_mark", None), getattr(error, "problem", None)
        where = f"{path.name}:{mark.line + 1}:{mark.column + 1}" if mark else path.name
        if isinstance(error, ReaderError):
            unreadable = msg("{where} is not YAML in UTF-8: {problem}", where=where, problem=error.reason)
        else:
            unreadable = msg(
                "{where} is not valid YAML: {problem}. Indent with spaces, and put text that has a brace, "
                "a colon or a backslash in single quotes.",
                where=where,
                problem=problem or str(error),
            )
        raise AssayError("invalid_task_file", unreadable) from None


def _keep_text(node: yaml.Node, seen: set[yaml.Node]) -> None:
    """Mark the values of `TEXT_KEYS` as text. Refuse a key given twice, of which YAML would silently keep the last."""
    if node in seen or isinstance(node, yaml.ScalarNode):
        return
    seen.add(node)
    names = []
    for key, value in node.value if isinstance(node, yaml.MappingNode) else ((None, item) for item in node.value):
        name = key.value if isinstance(key, yaml.ScalarNode) else None
        if key and name is not None and name in names:
            twice = msg("Line {line}: {name} is given twice.", line=key.start_mark.line + 1, name=name)
            raise AssayError("invalid_task_file", twice)
        names.append(name)
        if name in TEXT_KEYS:
            for scalar in value.value if isinstance(value, yaml.SequenceNode) else [value]:
                if isinstance(scalar, yaml.ScalarNode) and not scalar.tag.endswith(":null"):
                    scalar.tag = "tag:yaml.org,2002:str"
        if name not in JSON_KEYS and name != "value":
            _keep_text(value, seen)
