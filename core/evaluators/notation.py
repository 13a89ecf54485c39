"""Rewrite an answer in plain notation: without LaTeX, Markdown, citation marks or full-width forms."""

import re
import unicodedata
from collections.abc import Callable
from typing import Any

from core.evaluators import patterns

CHINESE = "\u4e00-\u9fff"

# Not NFKC: that would turn m² into m2, and the comma between two clauses into a thousands separator.
_HALF_WIDTH: dict[int, int | str] = {code: code - 0xFEE0 for code in range(0xFF01, 0xFF5F) if chr(code) != "，"}
_HALF_WIDTH |= dict.fromkeys(map(ord, "‐‑‒–−﹣"), "-") | {ord("\u3000"): " ", ord("’"): "'", ord("∕"): "/"}
_SUPERSCRIPTS = str.maketrans("⁰¹²³⁴⁵⁶⁷⁸⁹⁻⁺", "0123456789-+")
_SYMBOLS = {"times": "×", "cdot": "×", "div": "÷", "pi": "π", "approx": "≈", "sim": "~", "pm": "±", "quad": " "}

_GROUP = r"\{((?:[^{}]|\{[^{}]{0,40}\}){0,200}+)\}"
_ARGUMENT = rf"\s?(?|{_GROUP}|([0-9π]))"
_SOURCE = (
    r"(?i:sources?|references|ref|cit(?:e|ations?)|doc(?:ument)?s?"
    r"|参考(?:资料|文献|来源)|(?:资料|信息)?来源|引用|出处|文档)"
)
_INDEX = r"\^?[0-9]{1,3}(?: ?[-,，、] ?[0-9]{1,3}){0,20}\^?"
#: After these, a number in brackets is what the sentence states.
_STATING = rf"(?:\A|\bis|\bare|=|(?<!{_SOURCE}):|[是为共有]|等于|答案|boxed\{{)\s{{0,3}}"


def _fraction(found: Any) -> str:
    """Rewrite a LaTeX fraction. The fraction slash marks one whose parts aren't plain numbers."""
    whole, above, below = found[1], found[2].strip(), found[3].strip()
    if all(patterns.compiled(r"-?[0-9.,]*(?:√[0-9.]+)? ?π?").fullmatch(part) for part in (above, below)):
        return f"{whole} {above}/{below}" if whole else f"{above}/{below}"
    return f"{whole}({above})⁄({below})"


def _bracketed(mark: str) -> Callable[[Any], str]:
    return lambda found: (
        mark + (found[1] if patterns.compiled(r"[-+]?[0-9.]+").fullmatch(found[1]) else f"({found[1]})")
    )


_Step = tuple[str, str | Callable[[Any], str]]

_MARKUP: list[_Step] = [
    (r"(?<=[0-9])\*\*(?=-?[0-9])", "^"),
    (r"\*{2,}|(?<![0-9A-Za-z)] ?)\*|\*(?! ?[0-9($])|`|__|</?(?:b|strong|em|i|u)>|[\u200b\ufeff]", ""),
    (r"<sup>([-+]?[0-9]{1,3})</sup>", r"^\1"),
    (r"[⁻⁺]?[⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda found: "^" + found[0].translate(_SUPERSCRIPTS)),
    (r"[¼-¾⅐-⅞]", lambda found: " " + unicodedata.normalize("NFKC", found[0])),
    (r"(?<=[0-9])⁄(?=[0-9])", "/"),
]
_LATEX: list[_Step] = [
    # JSON that was escaped once too often.
    (r"\\\\(?=[a-z]{2}|[()])", r"\\"),
    # Markdown escapes a citation mark's brackets as LaTeX opens a formula.
    (r"(?<=\S ?)\\\[([0-9]{1,2})\\\]", r"[\1]"),
    (r"\\[()\[\]]", " "),
    (r"\\(?:left|right|displaystyle|rm|bf)(?![a-z])|\\!|\^\{?\\circ\}?", ""),
    (r"\{,\}", ","),
    (r"\\[,;: ]", "\u2009"),
    (r"\\([$%#&])", r"\1"),
    (rf"\\({'|'.join(_SYMBOLS)})(?![a-z])", lambda found: _SYMBOLS[found[1]]),
    (r"\\fbox", r"\\boxed"),
    *[(rf"\\(?:text(?:bf|it|rm)?|math(?:rm|bf|it|sf)|mbox|boldsymbol|underline|num) ?{_GROUP}", r"\1")] * 2,
    (rf"\\sqrt\[([0-9])\]{_ARGUMENT}", r"\2^(1/\1)"),
    (rf"\\sqrt{_ARGUMENT}", _bracketed("√")),
    (rf"\^{_GROUP}", _bracketed("^")),
    (r"(?<=[A-Za-z])_(?:\{[^{}]{0,20}\}|[0-9])", ""),
    (rf"(?:(?<![0-9.])([0-9]{{1,9}})[ \u2009]?)?\\[dtc]?frac{_ARGUMENT}{_ARGUMENT}", _fraction),
]
_CITATIONS: list[_Step] = [
    (rf"https?://[^\s)\]>，。、{CHINESE}]+", ""),
    # A list of sources, under its heading or as footnotes.
    (rf"(?m)(?<=\n)[# ]{{0,6}}{_SOURCE} ?(?::.*|$)(?:\n{{1,2}} {{0,4}}(?:[-•\[【]|[0-9]{{1,2}}[.、)]).*)*", ""),
    (r"(?m)(?<=\n)\[\^[0-9]{1,3}\]:.*", ""),
    (rf"[\[【(](?:{_SOURCE}|(?<!\()(?i:id|reference|参考|注)) ?(?::[^\[\]【】()\n]{{1,80}}|[_#]?{_INDEX})[\]】)]", ""),
    (r"\[(?:[^\[\]\n]{1,30}, ?pp?\. ?[0-9-]{1,9}|[A-Z][a-z]{1,20}(?: et al\.)?,? (?:19|20)[0-9]{2})\]", ""),
    # An author and a year. A month and a year may be the answer.
    (
        r"\((?!(?:Jan|Feb|Mar|Apr|May|Ju[nl]|Aug|Sep|Oct|Nov|Dec))[A-Z][a-z]{1,20}(?: et al\.,?|,) (?:19|20)[0-9]{2}\)",
        "",
    ),
    (r"【[^【】\n]{0,20}†[^【】\n]{0,80}】|##[0-9]{1,3}\$\$|\^[0-9]{1,3}\^|<(sup|ref)>[^<>]{0,40}</\1>", ""),
    (rf"(?<!{_STATING}\[?)\^?(?:\[\[{_INDEX}\]\]|\[{_INDEX}\]|【{_INDEX}】|〔{_INDEX}〕)(?:\(\))?", ""),
]
_UNITS: list[_Step] = [
    # A power of anything but a number belongs to a unit or a variable, or is a footnote.
    (r"(?<![0-9] ?)\^(?:[-+]?[0-9]+|\(-?[0-9]+\))", ""),
    (r"(?<=(?<![A-Za-z])(?:[kcdm]?m|ft))[23](?![0-9A-Za-z])|(?<=\b(?:[CNS]?O))2(?![0-9A-Za-z])|(?<=H)2(?=O)", ""),
]
_SIGNS: list[_Step] = [
    (r"(?<=\A|[ :=(是为])—(?=[0-9])", "-"),
    (r"(?<=[={] ?)- (?=[0-9])", "-"),
    (r"(?i:\bnegative |(?<=\A|\b(?:is|was|of|to|at) )minus |(?<![0-9胜正欺背肩担])负 ?|零下 ?)(?=\$?[0-9])", "-"),
    # A range that repeats its unit, as in 3天-5天.
    (rf"(?<=[0-9] ?)([{CHINESE}℃°]{{1,2}})-(?=[0-9.]{{1,20}} ?\1)", r"\1~"),
]
_SEPARATORS: list[_Step] = [
    (r"(?<=[0-9]) / (?=[0-9])", "/"),
    (r"(?<=[0-9])(?:, ?\u2009|[\u00a0\u2009\u202f'_] ?|，(?=0))(?=[0-9]{3}(?![0-9]))", ","),
    (r"[\u00a0\u2009\u202f]", " "),
    # With ordinary spaces, 100 200 300 is a list.
    (
        r"(?<![0-9][ .,:/-]?)(?:[0-9]{1,2}|[0-9]{3}(?= 0))(?: [0-9]{3}){1,6}(?![0-9/-])",
        lambda found: found[0].replace(" ", ","),
    ),
    (
        r"(?<![0-9.,])[0-9]{1,3}(?:(?:\.[0-9]{3}){1,6},[0-9]{1,2}|(?:\.[0-9]{3}){2,6})(?![.,]?[0-9])",
        lambda found: found[0].replace(".", "").replace(",", "."),
    ),
    (r"(?<![0-9.,])[0-9]{1,2}(?:,[0-9]{2}){1,4},[0-9]{3}(?!,?[0-9])", lambda found: found[0].replace(",", "")),
]
#: In order, each with a sign that it has work to do: short answers are read on the loop that times agents.
_STEPS = [
    (re.compile("[*`_<\u200b\ufeff²³¹¼-¾⁄⁰-⁻⅐-⅞]"), _MARKUP),
    (re.compile(r"[\\{_]"), _LATEX),
    (re.compile(r"[\[【〔^]|://|\$\$|</|[0-9]{4}\)|(?i:source|ref|cit[ea]|doc)|[考源引出档]"), _CITATIONS),
    (re.compile(r"\^|[mtOH][23]"), _UNITS),
    (re.compile("[\u00a0\u2009\u202f]|[0-9][ ,.'_，][0-9]{3}| / "), _SEPARATORS),
    (re.compile(r"—|[={] ?- |[^\x00-\x7f]-|(?i:negative|minus)|[负零]"), _SIGNS),
]


def plain(text: str) -> str:
    r"""`\boxed{}` stays, since it marks the answer. A power is written with ^, and a fraction with /."""
    if not text.isascii():
        text = re.sub(r"，(?<=[０-９]，)(?=[０-９]{3})", ",", text).translate(_HALF_WIDTH)
    text = _without_footnotes(text)
    for sign, steps in _STEPS:
        for pattern, replacement in steps if sign.search(text) else ():
            # Unlike `re`, this lets other threads run while a long answer is read.
            text = patterns.compiled(pattern).sub(replacement, text, concurrent=True)
    return text.strip()


def _without_footnotes(text: str) -> str:
    """Drop each line that starts with a mark that an earlier line cited."""
    mark = re.compile(r"[\[【][0-9]{1,3}[\]】]")
    cited: set[str] = set()
    kept = []
    for line in text.splitlines():
        if not ((first := mark.match(line)) and first[0] in cited):
            kept.append(line)
            cited.update(mark.findall(line, pos=1))
    return "\n".join(kept)
