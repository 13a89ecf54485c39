"""A page of the manual as HTML, beside the contents. It has no script, and fetches only its own pictures."""

from html import escape
from pathlib import Path

from core import caller
from core.translations import LANGUAGE_NAMES, _
from pages.manual import documents

_STYLE = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")


def page(name: str, top: str) -> str:
    """`top` is the address of the manual's folder."""
    document = documents.read(name)
    if twin := documents.twin(name):
        language, other = twin
        label = LANGUAGE_NAMES["en" if language == "zh" else "zh"]
        switch = f'<a class="language" href="{top}{other}">{label}</a>'
        with caller.speaking(language):
            return _frame(document.title, f"<main>{switch}{document.html}</main>", top, name)
    return _frame(document.title, f'<main lang="en">{document.html}</main>', top, name)


def missing(top: str) -> str:
    title = _("The manual has no such page.")
    return _frame(title, f"<main><h1>{title}</h1></main>", top, "")


def _frame(title: str, body: str, top: str, name: str) -> str:
    language = caller.current().language
    index = documents.read(documents.INDEXES[language])
    contents = [f'<a class="top" href="{top}{documents.INDEXES[language]}">{escape(index.title)}</a>']
    for heading, links in index.links.items():
        contents.append(f"<h2>{escape(heading)}</h2>")
        for text, target in links:
            here = ' aria-current="page"' if target == name else ""
            contents.append(f'<a href="{top}{target}"{here}>{escape(text)}</a>')
    return f"""<!doctype html>
<html lang="{language}"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<title>{escape(title)} · Assay</title><link rel="icon" href="data:,"><style>{_STYLE}</style></head>
<body>{body}<nav>{"".join(contents)}</nav></body></html>"""
