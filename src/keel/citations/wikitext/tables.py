"""Lays a table out as a grid, so that each cell can be read with its row and column headings."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

from mwparserfromhell.nodes import Tag
from mwparserfromhell.wikicode import Wikicode

WIDEST_SPAN = 100
LONGEST_ROW_NAME = 80


@dataclass(frozen=True, eq=False)
class Cell:
    text: str
    plain: str
    """The text without its marks."""
    is_heading: bool


def labelled_cells(
    table: Tag, read: Callable[[Wikicode], str], plain: Callable[[str], str]
) -> Iterator[tuple[str, str]]:
    """Each cell's label and text. A cell that holds only a tag or a footnote stands for its whole row."""
    headings: dict[int, str] = {}
    seen: set[Cell] = set()
    for row in _grid(table, read, plain):
        heading_row = all(cell.is_heading for cell in row.values())
        if heading_row and len(set(row.values())) > 1:
            headings |= {column: cell.plain for column, cell in row.items()}
        for column, cell in row.items():
            if cell in seen:
                continue
            seen.add(cell)
            filled = [index for index, other in row.items() if other.plain]
            if heading_row or len(row) == 1 or not filled:
                yield "", cell.text
            elif not cell.plain:
                first, *rest = filled[1:] or filled
                yield _label(row, first, headings), row[first].plain + _further(row, rest, headings) + cell.text
            elif column == filled[0] and " " not in cell.plain:
                # A year or a name at the start of a row says nothing without the rest of it.
                yield headings.get(column, ""), cell.text + _further(row, filled[1:], headings)
            else:
                yield _label(row, column, headings), cell.text


def _further(row: dict[int, Cell], columns: list[int], headings: dict[int, str]) -> str:
    return "".join("; " + ": ".join(filter(None, (headings.get(column), row[column].plain))) for column in columns)


def _label(row: dict[int, Cell], column: int, headings: dict[int, str]) -> str:
    subject = next(cell for cell in row.values() if cell.plain)
    names_row = subject is not row[column] and len(subject.plain) <= LONGEST_ROW_NAME
    return ", ".join(filter(None, (subject.plain if names_row else "", headings.get(column))))


def _grid(table: Tag, read: Callable[[Wikicode], str], plain: Callable[[str], str]) -> list[dict[int, Cell]]:
    rows = list(_rows(table))
    grid: list[dict[int, Cell]] = [{} for _ in rows]
    for top, row in enumerate(rows):
        column = 0
        for element in row:
            text = read(element.contents).strip()
            text = text.removeprefix("+") if _is_caption(element) else text
            cell = Cell(text, plain(text), str(element.tag).lower() == "th")
            while column in grid[top]:
                column += 1
            for covered in grid[top : top + _span(element, "rowspan")]:
                covered.update(dict.fromkeys(range(column, column + _span(element, "colspan")), cell))
    return [dict(sorted(row.items())) for row in grid if row]


def _rows(parent: Tag) -> Iterator[list[Tag]]:
    """The first row of a wiki table needs no `|-`, so cells may come before any row does."""
    children = parent.contents.filter_tags(recursive=False)
    cells = [child for child in children if str(child.tag).lower() in ("td", "th", "caption")]
    yield from ([cell] for cell in cells if _is_caption(cell))
    yield [cell for cell in cells if not _is_caption(cell)]
    for child in children:
        if str(child.tag).lower() in ("tr", "thead", "tbody"):
            yield from filter(None, _rows(child))


def _is_caption(cell: Tag) -> bool:
    return str(cell.tag).lower() == "caption" or str(cell).startswith("|+")


def _span(cell: Tag, attribute: str) -> int:
    value = str(cell.get(attribute).value).strip() if cell.has(attribute) else ""
    return min(max(int(value), 1), WIDEST_SPAN) if value.isdecimal() else 1
