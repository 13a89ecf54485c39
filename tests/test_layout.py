"""What the source's shape promises: released names, the OpenAPI document, and names that can be found."""

import ast
import json
import subprocess
import sys
from collections import Counter
from graphlib import TopologicalSorter
from importlib import import_module

from api.application import application
from core.settings import ROOT

SOURCE = [path for folder in ("api", "cli", "core", "pages") for path in (ROOT / folder).rglob("*.py")]


def test_every_name_that_a_release_exported_can_be_imported():
    released = json.loads((ROOT / "tests/compatibility/exports.json").read_bytes())
    names = [(package, name) for package, listed in released.items() for name in listed.split()]
    assert [(package, name) for package, name in names if not hasattr(import_module(package), name)] == []


def test_a_package_that_loads_lazily_has_its_names_whatever_was_imported_first():
    script = """
import core.reports.report, core.tasks.progress
from core import reports, tasks
from core.sets import *
print(type(reports.report).__name__, type(tasks.progress).__name__, reports.downloads.write.__name__, Case.__name__)"""
    done = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True, check=True)
    assert done.stdout.split() == ["function", "function", "write", "SetCase"]


def test_the_openapi_document_is_the_recorded_one():
    assert application.openapi() == json.loads((ROOT / "tests/api/openapi.json").read_bytes())


def test_no_module_is_named_with_a_gerund():
    assert [path.name for path in SOURCE if path.stem.endswith("ing")] == ["keyring.py"]


def test_no_two_classes_share_a_name():
    """Apart from the shapes of the HTTP API, whose names its OpenAPI document publishes."""
    shapes = (ROOT / "api", ROOT / "core/tasks/description.py", ROOT / "core/evaluators/kinds.py")
    trees = [ast.parse(path.read_bytes()) for path in SOURCE if not any(map(path.is_relative_to, shapes))]
    names = Counter(node.name for tree in trees for node in tree.body if isinstance(node, ast.ClassDef))
    assert [name for name, count in names.items() if count > 1 and not name.startswith("_")] == []


def test_cores_modules_import_each_other_in_no_circle():
    """Imports made inside a function, or for types alone, count too."""
    files = {".".join(path.relative_to(ROOT).with_suffix("").parts): path for path in (ROOT / "core").rglob("*.py")}

    def imported(path):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                yield from files.keys() & {node.module, *(f"{node.module}.{each.name}" for each in node.names)}

    order = TopologicalSorter({name: set(imported(path)) for name, path in files.items()}).static_order()
    assert set(order) == set(files)
