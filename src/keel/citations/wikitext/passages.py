"""Turns wikitext into passages of plain text: paragraphs, list items, cells, captions, notes and infobox rows.

Tags and footnotes go in as marks and come out in place. Control characters serve, since MediaWiki never saves them.
"""

import re
from dataclasses import dataclass, replace

import mwparserfromhell
from mwparserfromhell import nodes
from mwparserfromhell.wikicode import Wikicode

from keel.citations.wikitext import inline
from keel.citations.wikitext.scan import VERBATIM
from keel.citations.wikitext.tables import labelled_cells

MARK = re.compile("\x01(\\d+)\x02")
ITEM, HEADING, BREAK = "\x03", "\x04", "\n\n"
# Fewer than this do not make a statement by themselves.
FEWEST_WORDS = 3
RESERVED = re.compile("[\x00-\x04]")
# A blank line parts passages, and so does the start or end of a list item.
PASSAGE = re.compile(rf"{ITEM}[^\n]*|[^\n{ITEM}]+(?:\n(?![ \t]*(?:\n|{ITEM}))[^\n{ITEM}]*)*")
LEFTOVERS = re.compile(r"'{2,}|__[A-Z]+__|</?[a-zA-Z]+\b[^<>]*>|^[ \t]*[|!][-}]?", re.MULTILINE)
# What is left of brackets that held, or began with, a pronunciation.
EMPTIED_BRACKETS = re.compile(r"\s\([\s;,]*\)|(?<=\()[\s;,]+")
TABLE_INDENT = re.compile(r"^:+ *(?=\{\|)", re.MULTILINE)
FILE_LINK = re.compile(r"[^:]+:.+\.(jpe?g|png|svg|gif|tiff?|webp|og[gav]|webm|pdf|djvu|mid|wav)", re.IGNORECASE)
FILE_OPTION = re.compile(
    r"\s*(thumb(nail)?|frame\w*|border|left|right|cent(er|re)|none|upright.*|\w*\d+ ?px|\w+=.*)\s*"
)
CITATION_ROW = re.compile(r"[_ ]?(refs?|footnotes?|notes?)$", re.IGNORECASE)
BLOCK_ELEMENTS = ("br", "p", "div", "blockquote", "center", "hr", "ul", "ol", "dl")
LITERAL_ELEMENTS = ("nowiki", "math", "chem", "ce")
UNREAD_ELEMENTS = set(VERBATIM.split("|")) - set(LITERAL_ELEMENTS)


@dataclass(frozen=True)
class Passage:
    text: str
    section: str
    label: str = ""
    """What it is the value of: an infobox row's name, or a cell's row and column."""


def mark(index: int) -> str:
    return f"\x01{index}\x02"


def unmarked(text: str) -> str:
    return " ".join(MARK.sub("", text).replace(ITEM, " ").split())


def read_passages(marked: str) -> list[Passage]:
    reader = _Reader()
    body = reader.read(mwparserfromhell.parse(TABLE_INDENT.sub("", marked), skip_style_tags=True))
    return _split(body, "", "") + reader.asides


def _split(text: str, section: str, label: str) -> list[Passage]:
    passages: list[Passage] = []
    for block in PASSAGE.findall(text):
        words = " ".join(EMPTIED_BRACKETS.sub("", block).replace(ITEM, " ").split())
        if words.startswith(HEADING):
            section = words[1:].strip()
        elif unmarked(words):
            is_bare_item = block.startswith(ITEM) and len(unmarked(words).split()) < FEWEST_WORDS and len(section) > 1
            passages.append(Passage(words, section, label or (section if is_bare_item else "")))
        elif words and passages and passages[-1].section == section:
            # A tag after a quotation or a list stands by itself, and is about what came just before.
            passages[-1] = replace(passages[-1], text=passages[-1].text + words)
    return passages


class _Reader:
    """Gives the running text, and collects whatever is read apart from it."""

    def __init__(self) -> None:
        self.section = ""
        self.asides: list[Passage] = []

    def read(self, code: Wikicode) -> str:
        parts = list(code.nodes)
        return "".join(
            self._template(node, _stands_alone(parts, index)) if isinstance(node, nodes.Template) else self._node(node)
            for index, node in enumerate(parts)
        )

    def _aside(self, text: str, label: str = "") -> None:
        if MARK.search(text):
            self.asides += _split(text, self.section, label)

    def _node(self, node: nodes.Node) -> str:
        match node:
            case nodes.Text():
                return LEFTOVERS.sub("", node.value)
            case nodes.HTMLEntity():
                return RESERVED.sub("", node.normalize())
            case nodes.Heading():
                self.section = unmarked(self.read(node.title))
                return f"{BREAK}{HEADING}{self.section}{BREAK}"
            case nodes.Wikilink():
                return self._link(node)
            case nodes.ExternalLink() if node.brackets:
                return unmarked(self.read(node.title)) if node.title else ""
            case nodes.ExternalLink():
                return str(node.url)
            case nodes.Tag():
                return self._element(node)
        return ""

    def _link(self, link: nodes.Wikilink) -> str:
        target = str(link.title).strip()
        if FILE_LINK.fullmatch(target) or target.lower().startswith(("file:", "image:")):
            self._caption(self.read(link.text) if link.text else "")
            return ""
        if target.lower().startswith("category:"):
            return ""
        # A footnote cannot go inside a link, so marks there are dropped.
        return unmarked(self.read(link.text or link.title)).lstrip(":")

    def _caption(self, options: str) -> None:
        self._aside(" ".join(part for part in options.split("|") if not FILE_OPTION.fullmatch(part)))

    def _element(self, element: nodes.Tag) -> str:
        name = str(element.tag).strip().lower()
        if name in UNREAD_ELEMENTS:
            return BREAK
        if name in LITERAL_ELEMENTS:
            return str(element.contents)
        if name == "table":
            for label, text in labelled_cells(element, self.read, unmarked):
                self._aside(text, label)
            return BREAK
        if name == "gallery":
            for line in str(element.contents).splitlines():
                self._caption(self.read(mwparserfromhell.parse(line.partition("|")[2], skip_style_tags=True)))
            return BREAK
        text = self.read(element.contents)
        if name in ("li", "dt", "dd"):
            return ITEM + text
        if name == "sup" and text.isdecimal():
            return f"^{text}"
        if name == "poem":
            return BREAK + text.replace("\n", BREAK) + BREAK
        return BREAK + text + BREAK if name in BLOCK_ELEMENTS else text

    def _template(self, template: nodes.Template, stands_alone: bool) -> str:
        name = " ".join(self.read(template.name).replace("_", " ").lower().split()).removeprefix("template:")
        if inline.SILENT.fullmatch(name):
            return ""
        arguments = {str(each.name).strip(): self.read(each.value).strip() for each in template.params}
        values = [text for key, text in arguments.items() if key.isdecimal() or key in ("text", "quote")]
        named = {key: text for key, text in arguments.items() if not (key.isdecimal() or key in ("text", "quote"))}
        for key, text in named.items():
            if MARK.search(text):
                self._aside(*_infobox_row(key, named))
        if inline.FOOTNOTES.fullmatch(name):
            self._aside(" ".join(values))
            return ""
        words = inline.known_words(name, values, {key: unmarked(text) for key, text in named.items()})
        if words is not None:
            return words
        # Alone on its line it is a hatnote, a list or a box; within a line, its arguments are the best guess.
        return BREAK + BREAK.join(values) + BREAK if stands_alone else " ".join(values)


def _stands_alone(parts: list[nodes.Node], index: int) -> bool:
    def ends_line(neighbour: int, pattern: str) -> bool:
        if not 0 <= neighbour < len(parts):
            return True
        part = parts[neighbour]
        return isinstance(part, nodes.Text) and bool(re.search(pattern, part.value))

    return len(parts) > 1 and ends_line(index - 1, r"\n[ \t]*\Z") and ends_line(index + 1, r"\A[ \t]*\n")


def _infobox_row(key: str, named: dict[str, str]) -> tuple[str, str]:
    """Its text and label. A tag alone in `area_footnotes` is about the `area` rows."""
    text, subject = named[key], CITATION_ROW.sub("", key).lower()
    if unmarked(text) or subject in (key.lower(), ""):
        return text, _row_label(key, named)
    about = [other for other in named if other.lower().startswith(subject) and unmarked(named[other])]
    return "; ".join(f"{_row_label(other, named)}: {unmarked(named[other])}" for other in about[:3]) + text, ""


def _row_label(key: str, named: dict[str, str]) -> str:
    if "caption" in key or key in ("footer", "footnotes"):
        return ""
    if key.startswith("data") and (label := named.get(key.replace("data", "label", 1))):
        return unmarked(label)
    words = re.sub(r"(?<!km)(?<!_m)\d+$", "", key).replace("_", " ").strip()
    return words[:1].upper() + words[1:]
