"""Pick the options that an answer chooses. Where it changes its mind, the last choice wins."""

import re
import unicodedata
from typing import NamedTuple

from core.evaluators import notation, patterns
from core.evaluators.extraction import SUPPOSED

# "A" and "I" before a word are English, unless that word shows them to be options.
_ENGLISH = r"[AI] (?!(?:or|and|is|because|since|as)\b)[a-z]|I'"
_LETTER = rf"(?<![A-Za-z0-9°])(?!{_ENGLISH})[A-J](?![A-Za-z0-9])"
_RUN = r"(?<![A-Za-z0-9])(?=[A-J]{2})A?B?C?D?E?F?G?H?(?<=[A-H]{2})(?![A-Za-z0-9])"
_JOINER = (
    r"(?:[ \t,;、/&$()\[\]【】]|\} ?(?=,|or|and|和|或)|\\boxed\{|(?i:or|and|maybe|possibly|option)"
    r"|\n(?=[A-J] *(?:\n|\Z))|或者?|和|与|及|还是|选项){1,10}"
)
_GLOSS = r"(?:\s?\([^()\n]{2,40}\))?"
_REJECTED = (
    r"(?!\)?\s?(?:选项|项)?(?:[是都均]?错|不|的话|(?:is|are|was|would be) (?:wrong|incorrect|not)|isn't|can(?:not|'t)))"
)
#: After a choice, a letter that starts a remark is no further choice.
_REMARKED = r"(?! (?:is|was|has|does|would)\b(?! (?:also |the )?(?:correct|right))|选?项[中说描])"
_PICKS = rf"(?P<picks>(?:{_RUN}|{_LETTER})(?:{_GLOSS}{_JOINER}{_LETTER}{_REJECTED}{_REMARKED}){{0,9}})"
_LEAD_IN = (
    r"""(?:[\s:=$()\[\]【】{"'“「-]|(?i:is|are|(?:would|should|must) be|options?|choice|either|both|actually"""
    r"|therefore|clearly|probably|indeed|still)|是|为|就|应该?|改|选项?|择){0,10}"
)
_ANSWER = r"(?:(?i:\b(?:answers?|(?:correct|best|right) (?:option|choice)s?|my choice))|boxed|答案|正确的?选项)"
_CHOOSE = r"(?:(?i:\b(?:choose|pick|select|go with))|(?<![不误错易别勿]|不[应能该要可]|不应该)选(?!项))"
_CLAUSE_START = r"(?<![A-Za-z])(?<=\A|[\n.,;:!?。…—-] {0,2})"
_CLAUSE_END = r"(?=[)\]】$]? ?(?:[\n.,!。(]|\Z|选?项[。\n]|because|since))"
_SECOND_THOUGHT = (
    r"(?i:(?:no |oh )?wait|(?:it's |it is )?actually|no(?=[,.!])|sorry|oops|correction|I mean"
    r"|on (?:a )?(?:second|reflection)|I was wrong)"
    r"|等等|等一下|不对|不(?=,)|抱歉|更正|其实|我?[算看弄搞]错|重新|再想想?|仔细[想看][想看]?"
)
_SUMMING_UP = r"(?i:\b(?:so|therefore|thus|hence|overall|in conclusion)\b)|所以|因此|故|综上(?:所述)?"
_CONCLUSION = (
    rf"{_CLAUSE_START}(?i:but |但是?)?(?:{_SUMMING_UP}|{_SECOND_THOUGHT})"
    r"[,:]? ?(?i:it's |it )?"
    rf"|{_CLAUSE_START}(?i:it's|it(?= is| must| should)|I think it(?:'s)?)|(?i:\b(?:that|which|this) leaves)"
    rf"|{_CLAUSE_START}应该?(?=[是为])|改[为成]"
)
_RIGHT = (
    r"(?:[也都均才]?是?(?:正确|对的)|最?符合题意|最(?:合适|恰当|符合)"
    r"|(?:is|are) (?:also |both |the )?(?:correct|right|best|answer)|(?:fits|works) best)"
)

_STATED, _PRAISED, _MENTIONED = range(3)
#: The ways to name a choice, each with its rank. A lower rank is surer.
_WAYS = [
    (
        _STATED,
        rf"(?={_ANSWER})(?<!{SUPPOSED}){_ANSWER}(?! ?[A-J] ?(?:[a-z]|[是说中]))(?:{_LEAD_IN}){_PICKS}{_REJECTED}",
    ),
    (
        _STATED,
        rf"(?={_CHOOSE})(?:{_CLAUSE_START}|(?<=\b(?:I|[Ww]e|[Ss]o)(?:'d|'ll| would| will)? |[故以此应该我题改]))"
        rf"(?<!{SUPPOSED}){_CHOOSE}{_LEAD_IN}{_PICKS}{_REJECTED}",
    ),
    (_STATED, rf"(?:{_CONCLUSION}){_LEAD_IN}{_PICKS}{_CLAUSE_END}"),
    (_PRAISED, rf"(?=[A-J])(?<!{SUPPOSED}){_PICKS}\)?\s?(?:选项|项)?{_RIGHT}"),
    (
        _PRAISED,
        rf"(?m)^[- (]{{0,3}}(?P<picks>{_LETTER})[.):、](?:.{{0,300}}[-.,:;(。—])? ?"
        r"(?:(?i:(?:so |this is )?(?:correct|right|yes))|正确|对|[✓✔✅])[.)。!]? *$",
    ),
    (_MENTIONED, rf"(?={_CHOOSE})(?<!{SUPPOSED}){_CHOOSE}{_LEAD_IN}{_PICKS}{_REJECTED}"),
    (_MENTIONED, rf"(?:{_SUMMING_UP})[^\n.。]{{0,40}}?(?:\bis|\bbe|'s|[是为]){_LEAD_IN}{_PICKS}{_CLAUSE_END}"),
    (_MENTIONED, rf"(?<=[.。:]\n{{1,3}})\(?{_PICKS}[).。]?\Z"),
]
#: With no choice stated, every option that is named counts.
_NAMED = [rf"{_PICKS}(?=[.):、]){_REJECTED}", rf"(?P<picks>{_LETTER}){_REJECTED}"]

_SMALL = (
    r"(?<![A-Za-z0-9])(?![ai] (?!(?:or|and|because|since)\b)[A-Za-z0-9])[a-j](?![A-Za-z0-9'(^]|[./-][a-z]| ?[=+×*])"
)
_SMALL_RUN = r"(?=[a-h]{2})a?b?c?d?e?f?g?h?(?<=[a-h]{2})(?=\W{0,3}\Z)"
_SMALL_PICKS = (
    rf"(?:{_ANSWER}|{_CHOOSE}|(?i:\boption)|选项){_LEAD_IN}\K{_SMALL}(?:{_JOINER}{_SMALL}){{0,9}}"
    rf"|\A[\W_]{{0,5}}{_SMALL}(?:{_JOINER}{_SMALL}){{0,9}}(?=[\W_]{{0,5}}\Z|[.)] )"
    rf"|(?:\A|{_ANSWER} ?[:是为{{] ?)\K{_SMALL_RUN}"
)
_DENIED = rf"(?:(?i:\bnot|n't|rather than|instead of)|不是|不能?选|排除|而非)\s?\(?{_LETTER}"
_ADDED = r"(?i:\b(?:or|also|alternatively)\b|或者?|也|还有|另一个?)[^.。\n]{0,20}\Z"


class _Choice(NamedTuple):
    start: int
    end: int
    rank: int
    letters: frozenset[str]


def choices(text: str) -> frozenset[str]:
    """Return the options from A to J that the text picks."""
    text = unicodedata.normalize("NFKC", notation.plain(text))
    text = patterns.compiled(_SMALL_PICKS).sub(lambda found: _capitals(found[0]), text, concurrent=True)
    if only := patterns.compiled(rf"[\W_]{{0,5}}{_PICKS}[\W_]{{0,5}}").fullmatch(text):
        return _letters(only["picks"])
    text = patterns.compiled(_DENIED).sub("…", text, concurrent=True)
    if stated := sorted(choice for rank, way in _WAYS for choice in _found(text, way, rank)):
        return _last(text, stated)
    named = next(filter(None, (_found(text, way, _MENTIONED) for way in _NAMED)), [])
    return frozenset(letter for choice in named for letter in choice.letters)


def _found(text: str, way: str, rank: int) -> list[_Choice]:
    matches = patterns.compiled(way).finditer(text, concurrent=True)
    return [_Choice(found.start("picks"), found.end("picks"), rank, _letters(found["picks"])) for found in matches]


def _last(text: str, stated: list[_Choice]) -> frozenset[str]:
    """Return the final choice. A later one replaces one no surer, or one taken back. Options called right add up."""
    held, seen, doubted = stated[0], stated[0].end, False
    second_thought = patterns.compiled(rf"{_CLAUSE_START}(?i:but |hmm,? |但是?)?(?:{_SECOND_THOUGHT})")
    for choice in stated[1:]:
        if choice.start < seen:
            continue
        doubted = doubted or bool(second_thought.search(text, seen, choice.start))
        added = patterns.compiled(_ADDED).search(text, max(seen, choice.start - 40), choice.start)
        added = added or patterns.compiled(r" is also|选?项?也").match(text, choice.end)
        seen = choice.end
        if not doubted and (choice.rank == held.rank == _PRAISED or (added and choice.rank <= _PRAISED)):
            held = held._replace(letters=held.letters | choice.letters)
        elif doubted or choice.rank <= held.rank:
            held, doubted = choice, False
    return held.letters


def _capitals(text: str) -> str:
    return re.sub(r"(?<![A-Za-z])[a-j]+(?![A-Za-z])", lambda found: found[0].upper(), text)


def _letters(picks: str) -> frozenset[str]:
    return frozenset("".join(re.findall(r"(?<![A-Za-z])[A-J]+(?![A-Za-z])", re.sub(_GLOSS, "", picks))))
