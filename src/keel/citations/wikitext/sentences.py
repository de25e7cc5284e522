"""Splits a passage into sentences, the same way whether a mark in it is a tag or the footnote that replaced it."""

import re
from collections.abc import Collection, Iterator

from keel.citations.wikitext.passages import MARK

ENDING = re.compile(r"""(?P<stop>[.!?]+["'”’»)\]]*)\s+(?=["'“‘«(\[]*(?P<next>\w))|(?P<wide>[。！？]+)\s*""")
ABBREVIATION = re.compile(
    r"(?:^|[\s(\"“.-])(?:[A-Z]|[a-z]\.[a-z]|Ph\.D|Mrs?|Ms|Dr|Prof|St|Mt|Ft|Jr|Sr|Gen|Col|Lt|Capt|Maj|Sgt|Adm|Gov|Sen|Rep"
    r"|Rev|Hon|Inc|Ltd|Co|Corp|Bros|[Nn]os?|Op|Ave|[Vv]ol|[Ff]ig|pp?|vs?|ca?|cf|fl|[bdr]|approx|est|al"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec)$"
)
# After `D.C.` or `Inc.`, these show that the full stop ended the sentence too.
OPENER = re.compile(r"(?:The|It|Its|He|His|She|Her|They|Their|This|These|There|In|However)[ ,]")


def lift_marks(marked: str, first_opening: int) -> tuple[str, dict[int, int]]:
    """The text without marks, and each mark's offset in it. Those from `first_opening` on open a wrapped text."""
    text, *rest = MARK.split(marked)
    offsets = {}
    for index, following in zip(rest[::2], rest[1::2], strict=True):
        if int(index) >= first_opening:
            offsets[int(index)] = len(text)
            text += following
            continue
        parted = text.endswith((" ", ".", ",", ";", ":"))
        text = text.rstrip()
        offsets[int(index)] = len(text)
        text += " " + following if parted and following[:1].isalnum() else following
    return text, offsets


def sentence_bounds(text: str, marks: Collection[int]) -> Iterator[tuple[int, int]]:
    start = 0
    for ending in ENDING.finditer(text):
        end = ending.end("wide") if ending["wide"] else ending.end("stop")
        if ending["stop"]:
            # "Vitamin A." ends a sentence if a footnote says so.
            marked = any(ending.start() <= offset <= end for offset in marks)
            shortened = ending["stop"] == "." and ABBREVIATION.search(
                text[max(ending.start() - 10, 0) : ending.start()]
            )
            if ending["next"].islower() or (shortened and not marked and not OPENER.match(text, ending.end())):
                continue
        yield start, end
        start = ending.end()
    if text[start:].strip():
        yield start, len(text)
