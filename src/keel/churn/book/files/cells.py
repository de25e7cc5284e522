"""A sheet's columns as typed values, with errors that name the file, the row and the cause."""

from collections.abc import Callable
from datetime import date
from functools import partial
from typing import TypeVar

from keel.churn.book.files import values
from keel.churn.book.files.columns import ImportOptions, spelling
from keel.churn.book.files.sheets import Column, Sheet

T = TypeVar("T")

DATE_COLUMNS = ("date", "renewal_date", "last_contacted", "churned_at", "created_at", "closed_at", "due_date")


class Cells:
    def __init__(self, sheet: Sheet, options: ImportOptions) -> None:
        self.sheet, self.options = sheet, options

    def __contains__(self, name: str) -> bool:
        return name in self.sheet.positions

    def distinct(self, column: Column, parse: Callable[[str], T]) -> list[T]:
        parsed = []
        for code, text in enumerate(column.texts):
            try:
                parsed.append(parse(text))
            except values.BadValue as problem:
                raise self.sheet.refuse_value(column, code, problem.cause, problem.fix) from None
        return parsed

    def by_row(self, column: Column, parse: Callable[[str], T]) -> list[T]:
        return list(map(self.distinct(column, parse).__getitem__, column.codes.tolist()))

    def read(self, name: str, parse: Callable[[str], T]) -> list[T]:
        return self.by_row(self.sheet[name], parse)

    def lists(self, name: str) -> list[tuple[str, ...]]:
        """The column's items, with those of any other column of the same name."""
        header = spelling(self.sheet[name].header)
        parts = [self.by_row(one, values.parse_list) for one in self.sheet.columns if spelling(one.header) == header]
        return [sum(row, ()) for row in zip(*parts, strict=True)]

    def date_parser(self, name: str) -> Callable[[str], date | None]:
        """Day first or month first, as the user said, or as this column or else this file proves."""
        column = self.sheet[name]
        orders = {self.options.date_order} if self.options.date_order else values.date_orders(column.texts)
        if not orders:
            others = (text for other in DATE_COLUMNS if other in self for text in self.sheet[other].texts)
            orders = values.date_orders(others)
        return partial(values.parse_date, order=next(iter(orders)) if len(orders) == 1 else None)

    def number_parser(self, name: str, *, signed: bool = False, whole: bool = False) -> Callable[[str], float | None]:
        texts = self.sheet[name].texts
        marks = {self.options.decimal_mark} if self.options.decimal_mark else values.decimal_marks(texts)
        if not marks and whole and any(map(str.isdigit, texts)) and not any("," in text for text in texts):
            marks = {","}  # Among whole numbers, 1.234 is a thousand and more.
        return partial(values.parse_number, mark=next(iter(marks)) if len(marks) == 1 else None, signed=signed)

    def currencies(self, amount: str) -> list[str | None]:
        """Each row's currency: from its own column, the amount's sign, or a header such as "MRR (EUR)"."""
        column = self.sheet[amount]
        unit = column.header.replace("[", "(").partition("(")[2].strip(" )]")
        in_header = values.currency_of(unit) if not unit.islower() else None
        signs = [sign or in_header for sign in self.by_row(column, _currency_sign)]
        if "currency" not in self:
            return signs
        stated = self.read("currency", values.parse_currency)
        for row, (sign, code) in enumerate(zip(signs, stated, strict=True)):
            # The yuan and the yen share a sign.
            if sign and code and sign != code and (sign, code) != ("JPY", "CNY"):
                raise self.sheet.refuse(row, f"the amount is in {sign}, but the currency is {code}", "Correct one.")
        return [code or sign for sign, code in zip(signs, stated, strict=True)]


def required(parse: Callable[[str], T | None]) -> Callable[[str], T]:
    def parse_required(text: str) -> T:
        value = parse(text)
        if value is None:
            raise values.BadValue("but every row needs one", "Fill it in, or delete the row.")
        return value

    return parse_required


def _currency_sign(text: str) -> str | None:
    return None if text.isdigit() or values.is_nothing(text) else values.currency_of(values.split_amount(text)[1])
