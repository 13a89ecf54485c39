"""The docs' links, pictures, labels and tables, against each other and the code."""

import json
import re
from urllib.parse import unquote

import pytest

from core.settings import ROOT, Settings
from core.translations import catalogue
from pages import manual, shell
from pages.manual import documents

DOCS = documents.FOLDER
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])
REFERENCE = [page for page in DOCS.glob("*.md") if page.name not in documents.INDEXES.values()]
GUIDES = sorted(page.name for page in DOCS.glob("guides/en/*.md"))


def text_of(page):
    return (DOCS / page).read_text(encoding="utf-8")


def targets(page):
    """The file and the anchor of each link and picture."""
    prose = re.sub(r"```.*?```|`[^`\n]*`", "", text_of(page), flags=re.DOTALL)
    found = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose)
    return [((page.parent / name).resolve() if name else page, unquote(anchor)) for name, anchor in found]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_each_link_leads_to_a_file_and_its_heading(page):
    for file, anchor in targets(page):
        assert file.exists()
        assert not anchor or anchor in documents.read(str(file)).headings, (file.name, anchor)
        # Only docs/ is in the package.
        assert file.is_relative_to(DOCS) or not page.is_relative_to(DOCS)


def test_each_file_is_linked_and_each_page_is_in_the_contents():
    assert {DOCS / name for name in documents.files()} <= {file for page in PAGES for file, _anchor in targets(page)}
    for language, index in documents.INDEXES.items():
        listed = {file for file, _anchor in targets(DOCS / index)}
        assert listed == {*REFERENCE, *DOCS.glob(f"guides/{language}/*.md")}


@pytest.mark.parametrize("guide", GUIDES)
def test_a_guide_has_the_same_steps_pictures_and_links_in_both_languages(guide):
    english, chinese = (DOCS / "guides" / language / guide for language in ("en", "zh"))
    assert [file.name for file, _anchor in targets(english)] == [file.name for file, _anchor in targets(chinese)]
    assert documents.read(str(english)).steps.keys() == documents.read(str(chinese)).steps.keys()


@pytest.mark.parametrize("language", ["en", "zh"])
def test_the_bold_words_of_a_guide_are_the_apps_own(language):
    def plain(text):
        return re.sub(r"@?(\d+|\{n[^}]*\})", "", " ".join(text.split()))

    known = {"Kappa", *map(plain, catalogue("zh") if language == "en" else catalogue("zh").values())}
    bold = (re.findall(r"\*\*(.+?)\*\*", text_of(f"guides/{language}/{guide}"), re.DOTALL) for guide in GUIDES)
    assert [words for found in bold for words in found if plain(words) not in known] == []


def test_each_page_of_the_app_has_a_guide_and_its_step():
    assert manual.GUIDES.keys() >= {"home", "account", *shell.MENU}
    for guide, step in manual.GUIDES.values():
        assert step in {0, *documents.read(f"guides/en/{guide}.md").steps}


def test_the_settings_have_one_page_with_every_default():
    text = text_of("settings.md")
    listed = dict(re.findall(r"\| `(ASSAY_\w+)` \| ([\d,]+) \|$", text, re.MULTILINE))
    limits = {name: field for name, field in Settings.model_fields.items() if name.startswith("max_")}
    assert listed.items() >= {f"ASSAY_{name.upper()}": f"{field.default:,}" for name, field in limits.items()}.items()
    assert [name for name in Settings.model_fields if f"{name.upper()}`" not in text] == []
    assert [page.name for page in REFERENCE if re.search(r"^\| `ASSAY_", text_of(page), re.MULTILINE)] == [
        "settings.md"
    ]


def test_the_task_file_has_one_page_with_every_key():
    schema = json.loads(text_of("task.schema.json"))
    for name, part in (("TaskFile", schema), *schema["$defs"].items()):
        # An operator's options stand with it.
        text = text_of("task-file.md") + "".join(map(text_of, ["evaluators.md", "measures.md"] * (name == "Rule")))
        code = " ".join(re.findall(r"`([^`\n]+)`", text))
        assert [key for key in part.get("properties", ()) if not re.search(rf"\b{key}\b", code)] == [], name
    assert [page.name for page in REFERENCE if "```yaml" in text_of(page)] == ["task-file.md"]
