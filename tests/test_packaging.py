"""Assay works outside the checkout, from a wheel or a git URL. Its dependencies come from this environment."""

import shutil
import site
import subprocess
import sys
import tomllib
import zipfile
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from playwright.sync_api import expect, sync_playwright

from core.settings import RELEASE, ROOT
from tests.support.browser import App, Tab, launch
from tests.support.tasks import judge, write_task


def test_the_pins_are_what_pyproject_allows():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]
    development = project["dependencies"] + project["optional-dependencies"]["dev"]
    for file, wanted in (("requirements.txt", project["dependencies"]), ("requirements-dev.txt", development)):
        pins = list(map(Requirement, (ROOT / file).read_text().splitlines()))
        for requirement in map(Requirement, wanted):
            found = [pin for pin in pins if canonicalize_name(pin.name) == canonicalize_name(requirement.name)]
            assert found, f"{requirement.name} is not in {file}"
            assert all(next(iter(pin.specifier)).version in requirement.specifier for pin in found)


@pytest.fixture
def run(tmp_path):
    def run(*command):
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run


def install(run, folder, source):
    """Return the new environment's Python, its `assay` command and its site-packages."""
    run(sys.executable, "-m", "venv", "--without-pip", "venv")
    scripts = folder / "venv" / ("Scripts" if sys.platform == "win32" else "bin")
    python = shutil.which("python", path=scripts)
    packages = run(python, "-c", "import site; print(site.getsitepackages()[-1])").strip()
    (folder / packages / "dependencies.pth").write_text("\n".join(site.getsitepackages()))
    run(python, "-m", "pip", "install", "-q", "--no-deps", "--no-index", "--no-build-isolation", source)
    return python, shutil.which("assay", path=scripts), packages


def runs_both_examples(folder, assay):
    app = App(folder / "app.log", [assay]).start()
    try:
        with sync_playwright() as playwright:
            tab = Tab(launch(playwright), app, "zh").open().click("试试示例").sees("80.0%")
            tab.open().click("调用工具的示例").sees("55.6%").open("tasks")
            expect(tab.button("报告")).to_have_css("background-color", "rgb(15, 118, 110)")
            tab.page.goto(app.url + tab.page.get_by_role("link", name="指南").get_attribute("href"))
            assert tab.page.evaluate("document.images[0].naturalWidth") == 1366
    finally:
        app.stop()


def test_the_release_is_one_number_and_has_its_changelog_and_recorded_workspace():
    assert tomllib.loads((ROOT / "pyproject.toml").read_text(encoding="utf-8"))["project"]["version"] == RELEASE
    assert f"## {RELEASE}\n" in (ROOT / "CHANGELOG.md").read_text(encoding="utf-8")
    assert (ROOT / "tests/compatibility" / RELEASE / "workspace.zip").exists()


def test_installed_from_a_git_url_it_runs_both_examples(run, tmp_path):
    # A repository of the files as they are now, so that uncommitted work is tested too.
    git = ("git", "--git-dir", tmp_path / "assay.git", "--work-tree", ROOT, "-c", "user.name=t", "-c", "user.email=t@t")
    run("git", "init", "-q", "--bare", "assay.git")
    run(*git, "add", "--", ROOT, f":!{ROOT / 'tests'}")
    run(*git, "commit", "-qm", "Now")
    _python, assay, _packages = install(run, tmp_path, f"git+{(tmp_path / 'assay.git').as_uri()}")
    runs_both_examples(tmp_path, assay)


def test_an_installed_wheel_has_its_pages_prompts_manual_and_library(
    run, tmp_path, chat_server, old_python, monkeypatch
):
    run(sys.executable, "-m", "build", "--no-isolation", "--outdir", "dist", ROOT)
    (wheel,) = (tmp_path / "dist").glob("*.whl")
    tops = {name.partition("/")[0] for name in zipfile.ZipFile(wheel).namelist()}
    assert {top for top in tops if not top.endswith(".dist-info")} == {"assay", "assay_files"}

    python, assay, packages = install(run, tmp_path, wheel)

    marks = chat_server(lambda body: '{"reason": "r", "score": 1}')
    task_file = write_task(tmp_path, [{"query": "q", "reference": "a", "output": "a"}], evaluators=[judge(marks)])
    assert "100.0%" in run(assay, "run", task_file)

    # A project with a `core` of its own and pydantic 1: first from a task file, and then as the caller.
    (tmp_path / "core").mkdir()
    (tmp_path / "core" / "__init__.py").write_text("import pydantic\ndef answer(query): return pydantic.VERSION[0]")
    variants = [{"agent": {"python": "core:answer", "interpreter": str(old_python)}}]
    assert "100.0%" in run(assay, "run", write_task(tmp_path, [{"query": "q", "reference": "1"}], variants=variants))
    assert (tmp_path / packages / "assay" / "py.typed").exists()
    shutil.copytree(
        next(old_python.parent.parent.glob("lib/python3.9/site-packages/pydantic")), tmp_path / "pins" / "pydantic"
    )
    caller = "import assay, core; print(assay.evaluate(core.answer, 'cases.jsonl', [{'rules': [{'op': 'equals'}]}]))"
    with monkeypatch.context() as environment:
        environment.setenv("PYTHONPATH", str(tmp_path / "pins"))
        assert "100.0%" in run(python, "-c", caller)
        # Then with none of Assay's other libraries.
        (tmp_path / packages / "dependencies.pth").rename(tmp_path / "dependencies.pth")
        shutil.copy(Path(site.getsitepackages()[-1], "typing_extensions.py"), tmp_path / "pins")
        environment.setenv("ASSAY_PYTHON", sys.executable)
        assert "100.0%" in run(python, "-c", caller)
        (tmp_path / "dependencies.pth").rename(tmp_path / packages / "dependencies.pth")
    shutil.rmtree(tmp_path / "core")
    runs_both_examples(tmp_path, assay)
