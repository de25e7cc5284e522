"""Finds tags, footnotes and templates by position, hiding what MediaWiki's own preprocessor hides."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

import mwparserfromhell
from mwparserfromhell.nodes import Template

VERBATIM = "nowiki|pre|syntaxhighlight|source|math|chem|ce|score|hiero|timeline|graph|mapframe|templatedata|includeonly"
HIDDEN = re.compile(
    rf"<!--.*?(?:-->|\Z)|<(?P<element>{VERBATIM}|ref)(?P<attributes>\s[^>]*?)?(?:/>|>(?P<body>.*?)</(?P=element)\s*>)",
    re.DOTALL | re.IGNORECASE,
)
# Three braces make a parameter, which is no template.
TEMPLATE_NAME = re.compile(r"(?<!\{)\{\{([^{}|]+)(?=\||\}\})")
BRACES = re.compile(r"\{\{\{[^{}]*\}\}\}|\{\{|\}\}")
# Pasted with a name, and ignored by MediaWiki.
DIRECTION_MARKS = re.compile("[\u200e\u200f\u202a-\u202e]")
REF_NAME = re.compile(r"""\bname\s*=\s*(?:"([^"]*)"|'([^']*)'|([^\s/]+))""", re.IGNORECASE)
HEADING = re.compile(r"^=.+=[ \t]*$", re.MULTILINE)


@dataclass(frozen=True)
class TagNames:
    """What one wiki calls its citation-needed templates, redirects included."""

    plain: frozenset[str]
    wrapping: frozenset[str] = frozenset()
    """Those that wrap the doubted text, as `{{Citation needed span}}` does."""
    namespace: str = "Template"


@dataclass(frozen=True)
class Tag:
    start: int
    end: int
    wrapped: tuple[int, int] | None = None
    """Where the text that it wraps starts and ends."""


@dataclass(frozen=True)
class Footnote:
    start: int
    end: int
    body: str
    """For a named footnote that is defined elsewhere on the page, that definition."""


class Scan:
    def __init__(self, text: str) -> None:
        self.text = text
        self.hidden = list(HIDDEN.finditer(text))
        self.visible = HIDDEN.sub(lambda match: " " * len(match[0]), text)
        """The text with blanks for comments, footnotes and verbatim elements, so that positions still agree."""

    def comments(self) -> list[tuple[int, int]]:
        return [match.span() for match in self.hidden if not match["element"]]

    def footnotes(self) -> list[Footnote]:
        refs = [match for match in self.hidden if (match["element"] or "").lower() == "ref"]
        defined = {_ref_name(ref): ref["body"] for ref in reversed(refs) if ref["body"] and _ref_name(ref)}
        return [Footnote(*ref.span(), ref["body"] or defined.get(_ref_name(ref), "")) for ref in refs]

    def templates(self, names: frozenset[str], namespace: str = "Template") -> Iterator[tuple[int, int, str]]:
        """The start, end and name of each use of these templates."""
        for match in TEMPLATE_NAME.finditer(self.visible):
            name = template_name(match[1], namespace)
            if name in names and (end := self._closing(match.start())):
                yield match.start(), end, name

    def template_at(self, start: int, end: int) -> Template | None:
        first = mwparserfromhell.parse(self.text[start:end], skip_style_tags=True).get(0)
        return first if isinstance(first, Template) else None

    def tags(self, names: TagNames) -> list[Tag]:
        tags: list[Tag] = []
        for start, end, name in self.templates(names.plain | names.wrapping, names.namespace):
            if not any(_in_arguments(start, outer) for outer in tags):
                tags.append(Tag(start, end, self._wrapped(start, end) if name in names.wrapping else None))
        return tags

    def section_around(self, position: int) -> tuple[int, int]:
        starts = [match.start() for match in HEADING.finditer(self.visible)]
        return (
            max((start for start in starts if start <= position), default=0),
            min((start for start in starts if start > position), default=len(self.text)),
        )

    def _closing(self, start: int) -> int | None:
        depth = 0
        for braces in BRACES.finditer(self.visible, start):
            depth += {"{{": 1, "}}": -1}.get(braces[0], 0)
            if depth == 0:
                return braces.end()
        return None

    def _wrapped(self, start: int, end: int) -> tuple[int, int] | None:
        template = self.template_at(start, end)
        if template is None:
            return None
        position = start + len("{{") + len(str(template.name))
        for argument in template.params:
            position += len("|") + len(str(argument))
            value = str(argument.value)
            if str(argument.name).strip() in ("text", "1") and value.strip():
                # A space before unnamed text shows on the page, where it may be all that parts two words.
                spaced = not argument.showkey and self.text[start - 1 : start].strip()
                return position - len(value if spaced else value.lstrip()), position - len(value) + len(value.rstrip())
        return None


def template_name(written: str, namespace: str = "Template") -> str:
    """The name as MediaWiki resolves it: only the first letter ignores case."""
    name = " ".join(DIRECTION_MARKS.sub("", written).replace("_", " ").split())
    prefix, colon, rest = name.removeprefix(":").partition(":")
    if colon and prefix.strip().lower() in ("template", namespace.lower()):
        name = rest.strip()
    return name[:1].upper() + name[1:]


def _ref_name(ref: re.Match[str]) -> str:
    named = REF_NAME.search(ref["attributes"] or "")
    return "".join(named.groups("")).strip() if named else ""


def _in_arguments(position: int, tag: Tag) -> bool:
    """Whether a position is in a part of the tag that readers do not see, such as its `reason`."""
    return position < tag.end and not (tag.wrapped and tag.wrapped[0] <= position < tag.wrapped[1])
