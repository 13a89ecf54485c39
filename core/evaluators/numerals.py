"""Find the numbers in a text that is in plain notation, and work out their values."""

from collections.abc import Iterator
from dataclasses import dataclass
from decimal import MAX_EMAX, MIN_EMIN, Context, Decimal, localcontext
from math import prod
from typing import Any

from core.evaluators import patterns
from core.evaluators.notation import CHINESE

_POWERS = {"百": 2, "千": 3, "万": 4, "萬": 4, "亿": 8, "億": 8, "k": 3, "m": 6, "b": 9, "mn": 6, "bn": 9}
_POWERS |= {"hundred": 2, "thousand": 3, "million": 6, "billion": 9, "trillion": 12}
_PI = Decimal("3.141592653589793238462643383279502884197")
_WORKING = Context(prec=60, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])
#: Shorter, so that two ways to one value round alike.
_RESULT = Context(prec=40, Emax=MAX_EMAX, Emin=MIN_EMIN, traps=[])

_DIGITS = r"(?:[0-9]{1,3}(?:,[0-9]{3}(?![0-9]))+|[0-9]+)(?:\.[0-9]+)?"
_EXPONENT = r"[-+]?[0-9]{1,3}(?![0-9]|\.[0-9])"
_IRRATIONAL = r"(?:√[0-9]{1,20}(?:\.[0-9]{1,20})?(?: ?π)?|π)"
# 千克 and 千米 are units, and 百分点 is a percentage point.
_CHINESE_MULTIPLIER = r"(?:[百千]?[万萬]?[亿億]|[百千]?[万萬]|千(?![克米瓦卡焦帕伏赫字])|百(?![分帕]))"
_MULTIPLIER = (
    rf"(?: ?[多余]?{_CHINESE_MULTIPLIER}|(?:[ -]?(?i:hundred|thousand|[mb]illions?|trillions?|[mb]n)){{1,2}}\b"
    r"|(?:[kKMB]|(?<=[$€£][0-9.,]{1,12})m)(?![A-Za-z0-9/]))"
)
_ENDS = r"(?![0-9]|[.,/][0-9])"
_FORMULA = (
    r"(?P<formula>\((?:[^()\n]|\([^()\n]{0,20}\)){1,60}\)⁄\((?:[^()\n]|\([^()\n]{0,20}\)){1,60}\)"
    rf"|(?:[0-9]{{1,20}}\^|[0-9]{{0,20}}√)\((?!{_EXPONENT}\))[^()\n]{{1,60}}\))"
)
_FRACTION = (
    r"(?P<below>[1-9][0-9]{0,8})分之(?P<above>[0-9]{1,9})"
    rf"|(?P<whole>[0-9]{{1,9}})(?: {{1,2}}|又)(?P<above>[1-9][0-9]?)/(?P<below>[1-9][0-9]{{0,2}}){_ENDS}"
)
_TERM = (
    rf"(?P<digits>{_DIGITS}(?:[eE]{_EXPONENT})?|(?<![0-9A-Za-z.){CHINESE}])\.[0-9]+)"
    rf"(?: ?[×xX*·⋅] ?10 ?\^\(?(?P<tens>{_EXPONENT})\)?| ?\^\(?(?P<power>{_EXPONENT})\)?)?"
    rf"(?: ?(?P<factor>{_IRRATIONAL}))?|(?!(?<=[A-Za-z,，] )π(?!/))(?P<factor>{_IRRATIONAL})"
)
# A date such as 2024/3/5 is no fraction.
_DIVISOR = (
    rf"(?<![0-9]/[0-9]{{1,4}})/(?:(?P<divisor>-?(?=[1-9]|0\.0*[1-9])(?>{_DIGITS})){_ENDS}|(?=[√π]))"
    rf"(?P<divisor_factor>{_IRRATIONAL})?"
)
_SMALLER_PART = rf"(?<=[百千万萬亿億])零?[0-9]{{1,4}}(?![0-9]|[.,][0-9]){_CHINESE_MULTIPLIER}?"
_NUMBER = (
    r"(?=[-0-9.(√π])(?P<minus>(?<![0-9A-Za-z)%-])-[$¥￥€£]?)?"
    rf"(?:{_FORMULA}|{_FRACTION}|(?:{_TERM})(?:{_DIVISOR})?)(?P<multiplier>{_MULTIPLIER}(?:{_SMALLER_PART}){{0,4}})?"
)


@dataclass(frozen=True)
class Number:
    #: A text for a formula that isn't worked out.
    value: Decimal | str
    #: Of 1.5 万, the 1.5: the question may have named the multiplier as the unit.
    bare: Decimal | None = None
    #: As it was written, if it has a multiplier.
    written: str = ""

    def matches(self, other: "Number") -> bool:
        """Say whether two numbers are equal. A multiplier may be left out on one side, but two must agree."""
        if self.written and other.written:
            return self.value == other.value
        return self.value in (other.value, other.bare) or self.bare == other.value

    def __str__(self) -> str:
        usual = isinstance(self.value, Decimal) and abs(self.value.adjusted()) < 30
        shown = f"{self.value:f}" if usual else str(self.value)
        return f"{self.written} ({shown})" if self.written else shown


def find(text: str) -> Iterator[Any]:
    """Yield a match for each number. A hyphen between two numbers is no minus sign."""
    yield from patterns.compiled(_NUMBER).finditer(text, concurrent=True)


def read(found: Any) -> Number:
    """Work out the value of a matched number: `50%` is 50, and `3/4` is 0.75."""
    with localcontext(_WORKING):
        value = Decimal("NaN") if found["formula"] else _unsigned(found)
        if not value.is_finite():
            return Number("".join(found[0].split()))
        sign = Decimal.copy_negate if found["minus"] else Decimal
        if not (multiplier := found["multiplier"]):
            return Number(sign(value))
        bare = None if any(map(str.isdigit, multiplier)) else sign(value)
        return Number(sign(_multiplied(value, multiplier)).normalize(), bare, found[0])


def _unsigned(found: Any) -> Decimal:
    if found["below"]:
        return _RESULT.plus(int(found["whole"] or 0) + Decimal(found["above"]) / int(found["below"]))
    value = _decimal(found["digits"])
    if not any(found[part] for part in ("tens", "power", "factor", "divisor", "divisor_factor")):
        return value
    value = value.scaleb(int(found["tens"] or 0)) ** int(found["power"] or 1) * _factor(found["factor"])
    return _RESULT.plus(value / _decimal(found["divisor"]) / _factor(found["divisor_factor"]))


def _decimal(digits: str | None) -> Decimal:
    return Decimal((digits or "1").replace(",", ""))


def _factor(written: str | None) -> Decimal:
    root = (written or "").strip("√ π")
    return _decimal(root).sqrt() * (_PI if "π" in (written or "") else 1)


def _multiplied(value: Decimal, multiplier: str) -> Decimal:
    """Apply a multiplier, even as in 3亿5000万, 1万2千, and 1万5, whose last digit counts thousands."""
    first, *rest = patterns.compiled(r"(零?[0-9]+)").split(multiplier.lower())
    parts = [(value, _size(first))]
    for digits, unit in zip(rest[::2], rest[1::2], strict=True):
        size = _size(unit) if unit or len(digits) > 1 else parts[-1][1] // 10
        if size > parts[-1][1]:
            # In 2千5百万, the 万 counts for both.
            parts = [(each, own * _size(unit[-1]) if own < _size(unit[-1]) else own) for each, own in parts]
        parts.append((Decimal(digits.lstrip("零")), size))
    return sum((each * size for each, size in parts), Decimal(0))


def _size(unit: str) -> int:
    names = patterns.compiled("|".join(sorted(_POWERS, key=len, reverse=True))).findall(unit)
    return prod(10 ** _POWERS[name] for name in names)
