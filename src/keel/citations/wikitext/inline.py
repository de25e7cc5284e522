"""The words that common inline templates put on the page, so that a claim keeps them."""

import calendar
import re
from collections.abc import Callable, Mapping, Sequence

Words = Callable[[Sequence[str], Mapping[str, str]], str]

FOOTNOTES = re.compile(r"efn(-\w+)?|refn|notetag|#tag:ref")
# Markers, page numbers, pronunciations, icons and layout: nothing that a source would have to confirm.
SILENT = re.compile(
    r"sfn\w*|harv\w*|rp?|ref( label)?|cite .*|citation|ipac?(-.*)?|respell|audio(-.*)?|pronunciation|anchor"
    r"|flag ?icon.*|flagdeco|coord|clear|-|0|increase|decrease|steady|clarify|when|who|which|where|why|how|vague"
    r"|dubious|according to whom|by whom|dead link|(failed )?verif.*|better source.*|.* needed|.* inline"
    r"|age|inflation.*|defaultsort:.*|displaytitle:.*|short description|use .*|pp(-.*)?"
    r"|reflist|main( article)?|see also|further"
)
SYMBOLS = {
    **dict.fromkeys(("nbsp", "spaces", "space", "thinsp", "sp"), " "),
    **dict.fromkeys(("snd", "spnd", "spaced ndash", "spaced en dash"), " – "),
    **dict.fromkeys(("mdash", "mdashb", "em dash"), "—"),
    **dict.fromkeys(("ndash", "en dash"), "–"),
    **dict.fromkeys(("!", "pipe"), "|"),
    **dict.fromkeys(("·", "dot", "•"), ", "),
    "=": "=",
    "'": "’",
    "'s": "’s",
    "' \"": '’"',
    "\" '": '"‘',
    "okina": "ʻ",
}
RANGE_WORDS = {"-": "–", "–": "–", "to": " to ", "and": " and ", "or": " or ", "by": " by ", "x": " × ", "+/-": " ± "}
HEIGHT_UNITS = ("m", "cm", "ft", "in")
UNITS = {"km2": "km²", "m2": "m²", "m3": "m³", "sqmi": "sq mi", "sqft": "sq ft", "C": "°C", "F": "°F"}
CURRENCIES = {"us$": "US$", "usd": "US$", "gbp": "£", "eur": "€", "euro": "€", "cad": "CA$", "aud": "A$", "inr": "₹"}
CURRENCIES |= {sign: sign for sign in "£€¥₹₩"}
# What these put in a table's cell, unless they are given other words.
CELLS = {"yes": "Yes", "no": "No", "won": "Won", "nom": "Nominated", "nominated": "Nominated"}


def _quantity(values: Sequence[str], named: Mapping[str, str]) -> str:
    """`20|m|ft` is "20 m". The converted figure is the template's arithmetic, not the article's claim."""
    text, rest = "".join(values[:1]), list(values[1:])
    while len(rest) > 1 and (joint := RANGE_WORDS.get(rest[0].removesuffix("(-)"))):
        text, rest = text + joint + rest[1], rest[2:]
    if rest:
        text += " " + UNITS.get(rest[0], rest[0])
    if len(rest) > 2 and rest[1].replace(".", "").isdigit() and rest[2].isalpha():
        text += f" {rest[1]} {rest[2]}"
    return text


def _date(values: Sequence[str], named: Mapping[str, str]) -> str:
    year, month, day = [*values, "", "", ""][:3]
    if month.isdecimal() and 1 <= int(month) <= 12:
        month = calendar.month_name[int(month)]
    return " ".join(filter(None, (day.lstrip("0"), month, year)))


def _as_of(values: Sequence[str], named: Mapping[str, str]) -> str:
    opening = "Since" if named.get("since") else "As of"
    return named.get("alt") or f"{opening.lower() if named.get('lc') else opening} {_date(values, named)}"


def _fraction(values: Sequence[str], named: Mapping[str, str]) -> str:
    *whole, numerator, denominator = values if len(values) > 1 else ("1", *values, "")[:2]
    return " ".join([*whole, f"{numerator}/{denominator}"])


def _value(values: Sequence[str], named: Mapping[str, str]) -> str:
    power = f"×10^{named['e']}" if "e" in named else ""
    return f"{''.join(values[:1])}{power} {named.get('u') or named.get('ul', '')}".strip()


WORDS: dict[str, Words] = {
    r"convert|cvt": _quantity,
    r"(birth|death|start|end|film) date.*|dts|date": _date,
    r"as of": _as_of,
    r"s?frac": _fraction,
    r"val": _value,
    r"circa|c\.": lambda values, named: " ".join(["c.", *values[:1]]),
    r"chem2?": lambda values, named: "".join(values),
    r"lang|transl(iteration)?|sort|resize|color|font color|script": lambda values, named: "".join(values[-1:]),
    r"lang-.*|abbr|tooltip|ill|interlanguage link.*|nihongo|flag(country|u)?|quote|blockquote|cquote|quote box"
    r"|nowrap|nobr|small|big": lambda values, named: "".join(values[:1]),
    r"langx": lambda values, named: "".join(values[1:2]),
    r"hlist|ubl|ublist|unbulleted list|bulleted list": lambda values, named: ", ".join(filter(None, values)),
    r"angbr": lambda values, named: f"⟨{''.join(values)}⟩",
    r"e": lambda values, named: f"×10^{''.join(values[:1])}",
    r"height": lambda values, named: " ".join(f"{named[unit]} {unit}" for unit in HEIGHT_UNITS if named.get(unit)),
    r"marriage|ship": lambda values, named: " ".join(values[:2]),
    r"sic": lambda values, named: "".join(values),
}


def known_words(name: str, values: Sequence[str], named: Mapping[str, str]) -> str | None:
    """What the template with this lower-case name says, or `None` if Keel does not know it."""
    if name in SYMBOLS:
        return SYMBOLS[name]
    if name in CURRENCIES:
        return CURRENCIES[name] + "".join(values[:1])
    if name in CELLS:
        return " ".join(values) or CELLS[name]
    if name.startswith("formatnum:"):
        return name.removeprefix("formatnum:")
    if name in ("uss", "hms", "ss", "rms", "mv", "hmas", "hmcs"):
        return " ".join([name.upper(), *values[:1]])
    return next((words(values, named) for pattern, words in WORDS.items() if re.fullmatch(pattern, name)), None)
