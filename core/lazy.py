"""Imports a package's modules when their names are first used, so that a command loads only what it runs."""

import ast
import sys
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType
from typing import Any


def export(package: str) -> None:
    """Give a package the names that its `__init__` imports or assigns under `if TYPE_CHECKING`."""
    module = sys.modules[package]
    [block] = (node for node in ast.parse(Path(str(module.__file__)).read_bytes()).body if isinstance(node, ast.If))
    origins: dict[str, tuple[str, str]] = {}
    for node in block.body:
        if isinstance(node, ast.ImportFrom):
            origins |= {each.asname or each.name: (str(node.module), each.name) for each in node.names}
        elif isinstance(node, ast.Assign):
            origins[ast.unparse(node.targets[0])] = origins[ast.unparse(node.value)]

    class Package(ModuleType):
        def __getattr__(self, name: str) -> Any:
            if name not in origins and not (name.isidentifier() and name[0] != "_" and find_spec(f"{package}.{name}")):
                raise AttributeError(f"module {package!r} has no attribute {name!r}")
            source, own = origins.get(name, (package, name))
            found = import_module(f"{package}.{own}") if source == package else _imported(source, own)
            vars(self)[name] = found
            return found

        def __setattr__(self, name: str, value: Any) -> None:
            # Python sets each module on its package, which would hide a function of the same name.
            if not (isinstance(value, ModuleType) and name in origins):
                super().__setattr__(name, value)

        def __dir__(self) -> list[str]:
            return sorted({*super().__dir__(), *origins})

    vars(module)["__all__"] = list(origins)
    module.__class__ = Package


def _imported(source: str, name: str) -> Any:
    return getattr(__import__(source, fromlist=[name]), name)
