"""Pick the number that an answer gives: its last, or the last that it marks as the answer."""

from collections import deque
from itertools import islice, pairwise, takewhile
from typing import Any

from core.evaluators import notation, numerals, patterns
from core.evaluators.notation import CHINESE
from core.evaluators.numerals import Number

#: Before a mark, these show that the answer is only supposed, or someone else's.
SUPPOSED = (
    r"(?i:\b(?:if|whether|unless|suppose|assume|assuming|not think|n't think)(?: that)?(?: the| your| my| we| I)?"
    r"|\b(?:wrong|incorrect|previous|earlier|original|tempting|not|n't)"
    r"|(?:如果|假如|假设|若)(?:正确)?|错误的?|之前的|原来的|原) ?"
)

_MARK = (
    r"boxed ?\{(?P<box>(?:[^{}]|\{[^{}]{0,40}\}){0,200}+)\}|(?P<hashes>(?<!#)####(?!#))"
    rf"|(?=[FfAa最答])(?<!{SUPPOSED})(?P<final>(?i:final )|最终)?(?:(?i:\banswer(?: to [^.:\n]{{1,60}}?(?= is))?"
    r"(?: (?:is|(?:would|should|must|will) be)\b:?| ?[:=]| - |(?=\n)))"
    r"|答案[】\]]?(?:应该?|就)?[是为]? ?:?|(?P<sentence>答:))"
)
_LEAD_IN = (
    r"""(?:[\s:=≈~$¥￥€£(\[【"'“「,]|(?i:about|approximately|around|roughly|exactly|just|only|still|indeed|actually"""
    r"|therefore|thus|then|equal to|USD|RMB|CNY|[a-z] ?=)|大?约为?|大概|[一总]?共有?|等于|人民币){0,12}"
)
_UNIT = rf"(?: ?(?:[%°℃]|[A-Za-z]{{1,12}}|[{CHINESE}]{{1,2}}))?"
#: What joins the numbers of one sum, range, time or date.
_LINK = rf"{_UNIT}[ )]{{0,2}}(?:[-+×*/÷=≈~到至]|\bx|\bto)[ ($¥￥€£]{{0,3}}|[:x]| ?(?:年|月|小时|点) ?"
_OR = rf"{_UNIT}[ ,，]{{0,3}}(?:\bor(?: maybe| possibly)?|或者?是?|还是)[ $¥￥€£]{{0,3}}"
#: After `####`, anything longer than a unit makes the line a Markdown heading.
_LINE_END = rf"(?m)[$%.。]?(?: [a-z]{{1,12}}| ?[{CHINESE}]{{1,2}}(?<![0-9][.][{CHINESE}]+))?(?: ?\(.*\))?[.。]? *$"
_LIST_ITEM = r"(?<=\n *[0-9]{1,2})(?:[.)] |、)\S"
#: A mark's number stands within this many characters of it.
_REACH = 300


def last_number(text: str) -> Number | None:
    return _last(notation.plain(text))


def final_number(text: str) -> Number | None:
    r"""The number at the last `\boxed{}`, `####`, "answer is" or 答案 that has one, or else the last number."""
    text = notation.plain(text)
    marks = list(patterns.compiled(_MARK).finditer(text, concurrent=True))
    return next(filter(None, (_marked(text, mark) for mark in reversed(marks))), None) or _last(text)


def _last(text: str) -> Number | None:
    found = deque(numerals.find(text), maxlen=1)
    return numerals.read(found[0]) if found else None


def _marked(text: str, mark: Any) -> Number | None:
    after = mark["box"] if mark["box"] is not None else text[mark.end() : mark.end() + _REACH]
    if not (found := list(islice(numerals.find(after), 30))):
        return None
    if mark["box"] is not None:
        # Of a list, as without the box, the last.
        return (
            _last(after)
            if patterns.compiled(r"[,;，] ?-?[0-9]").match(after, found[0].end())
            else _stated(after, found)
        )
    follows = patterns.compiled(_LEAD_IN).fullmatch(after, 0, found[0].start())
    if mark["hashes"]:
        return _stated(after, found) if follows and patterns.compiled(_LINE_END).match(after, found[0].end()) else None
    if follows and not mark["sentence"]:
        return None if patterns.compiled(_LIST_ITEM).match(after, found[0].end()) else _stated(after, found)
    # "Answer:" at the very start heads the working as often as the result.
    if mark[0].endswith(":") and (mark["final"] or mark.start() > 1):
        sentence = patterns.compiled(r"\s*((?:[^\n.。]|\.(?=[0-9]))+)[.。]? *(?:\n|\Z)").match(after)
        return _last(patterns.compiled(r"\([^()]*\)(?!⁄)").sub("", sentence[1])) if sentence else None
    return None


def _stated(text: str, found: list[Any]) -> Number:
    """Return the first number, or the end of the sum that it starts. A guess at two numbers counts as neither."""
    gaps = [text[one.end() : other.start()] for one, other in pairwise(found)]
    links = list(takewhile(patterns.compiled(_LINK).fullmatch, gaps))
    results = [place for place, link in enumerate(links, 1) if "=" in link or "≈" in link]
    # With no result to come, a dash between spaces starts a remark.
    place = results[-1] if results else len(list(takewhile(lambda link: not link.endswith(" - "), links)))
    number = numerals.read(found[place])
    if place < len(gaps) and patterns.compiled(_OR).fullmatch(gaps[place]):
        other = found[place + 1]
        as_percentage = gaps[place].startswith("%") != text.startswith("%", other.end())
        if not as_percentage and not number.matches(numerals.read(other)):
            return Number(text[found[place].start() : other.end()])
    return number
