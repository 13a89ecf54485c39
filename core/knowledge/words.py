"""Splits English or Chinese text into words, for searching and for comparing questions."""

import re
import unicodedata
from functools import lru_cache

_RUN = re.compile(r"[\u3400-\u9fff]+|\d+(?:[.:]\d+)*|[^\W\d_\u3400-\u9fff]+|[+×÷*=<>%^]|(?<=[\d\s])[-/](?=\s?\d)")
_CONTRACTION = re.compile(r"(?<=\w)['’](?:s|re|ve|ll|d|m)\b", re.IGNORECASE)
_NEGATION = re.compile(r"\b(?:can['’]t|cannot|won['’]t)|n['’]t\b", re.IGNORECASE)
_ENDINGS = (("ies", "y"), ("ied", "y"), ("ing", ""), ("ed", ""), ("ly", ""), ("ss", "ss"), ("s", ""))

#: Words that say nothing of what a text is about.
FILLER = frozenset(
    re.findall(
        r"\w+",
        """a an the is are was were be been am do does did i me my we us our you your it its this that these those of
        for in on at by with as and so if there can could would will shall should may might please tell know kindly
        hello hi thanks just exactly really have has had get to about like want
        的 地 得 了 着 吗 呢 吧 啊 呀 哦 是 我 我们 你 您 你们 请 请问 一下 你好 您好 谢谢 想 知道 告诉 问 麻烦
        这 这个 那 那个 在 和 与 及 都 也 就 还 该 应该 可以 能 能够 会 要 需要 有 个 一个 到底 究竟 具体 进行""",
    )
)
#: They tell one question from another, but not one passage from another.
_ASKING = frozenset(
    re.findall(r"\w+", "what which when where who why how much many 什么 怎么 怎么办 如何 多少 哪些 哪里")
)


def written_words(text: str) -> list[str]:
    """Split text into words, in order and in their own letter case."""
    import rjieba

    text = _CONTRACTION.sub("", _NEGATION.sub(" not", unicodedata.normalize("NFKC", text)))
    return [word for run in _RUN.findall(text) for word in (rjieba.cut(run) if is_chinese(run) else [run])]


def terms(text: str) -> list[str]:
    """List search terms: words and their parts, as people ask 退钱 for 退款, and "insured" for "insurance"."""
    found: list[str] = []
    for word in written_words(text):
        if word.lower() in FILLER or word.lower() in _ASKING or not word[0].isalnum():
            continue
        if is_chinese(word):
            found += [word, *word] if len(word) > 1 else [word]
        else:
            found += [stem(word), f"{word[:5].lower()}-"] if word.isalpha() and len(word) >= 5 else [stem(word)]
    return found


@lru_cache(maxsize=50_000)
def stem(word: str) -> str:
    """Reduce a word to a rough stem, enough for "charge", "charges" and "charging" to match."""
    word = word.lower()
    if len(word) <= 3 or not (word.isascii() and word.isalpha()):
        return word
    for ending, replacement in _ENDINGS:
        if word.endswith(ending) and len(word) - len(ending) >= 3:
            word = word.removesuffix(ending) + replacement
            break
    return re.sub(r"(?<=...)e$|(?<=([b-df-hj-np-rt-z]))\1$", "", word)


def is_chinese(word: str) -> bool:
    return "\u3400" <= word[:1] <= "\u9fff"
