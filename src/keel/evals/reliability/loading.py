"""Reading case files. A mistake is reported with its file, its case and its field, before anything runs."""

import tomllib
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from keel.evals.reliability.case import Case
from keel.runtime.errors import BadInput

BUILT_IN = Path(__file__).with_name("cases")
LARGEST_FILE = 1_000_000
FIX = "docs/evals.md describes the format."


def load(paths: Iterable[Path]) -> list[Case]:
    cases: list[Case] = []
    homes: dict[str, Path] = {}
    for file in dict.fromkeys(file.resolve() for path in paths for file in _files(path)):
        for case in _read(file):
            if case.name in homes:
                raise BadInput(f"{file}: {homes[case.name].name} already has a case {case.name!r}", fix="Rename one.")
            homes[case.name] = file
            cases.append(case)
    groups = list(dict.fromkeys(case.group for case in cases))
    return sorted(cases, key=lambda case: groups.index(case.group))


def choose(cases: list[Case], only: Collection[str]) -> list[Case]:
    def fits(case: Case, text: str) -> bool:
        return text.casefold() in case.name.casefold() or text.casefold() in case.group.casefold()

    for text in only:
        if not any(fits(case, text) for case in cases):
            raise BadInput(f"No case has {text!r} in its name or group", fix="`keel eval` lists them as it runs.")
    return [case for case in cases if not only or any(fits(case, text) for text in only)]


def _files(path: Path) -> list[Path]:
    files = sorted(path.glob("*.toml")) if path.is_dir() else [path]
    if not files or not all(file.is_file() for file in files):
        raise BadInput(f"There is no case file at {path}", fix="Give a .toml file, or a folder of them.")
    return files


def _read(file: Path) -> Iterator[Case]:
    if file.stat().st_size > LARGEST_FILE:
        raise BadInput(f"{file} is larger than 1 MB", fix="Split it into several files.")
    try:
        content = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError:
        raise BadInput(f"{file} is not UTF-8 text", fix="Save it again as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise BadInput(f"{file} is not valid TOML: {error}", fix=FIX) from None
    group = {"group": content.pop("group")} if "group" in content else {}
    entries = content.pop("case", None)
    if content:
        raise BadInput(f"{file}: {min(content)} is outside any case", fix=f"Start each case with [[case]]. {FIX}")
    if not entries or not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise BadInput(f"{file} has no [[case]] table", fix=FIX)
    for number, entry in enumerate(entries, 1):
        try:
            yield Case.model_validate(group | entry)
        except ValidationError as error:
            problems = "; ".join(map(_explain, error.errors()[:3]))
            raise BadInput(f"{file}, case {entry.get('name', number)!r}: {problems}", fix=FIX) from None


def _explain(problem: Any) -> str:
    field = ".".join(str(part + 1 if isinstance(part, int) else part) for part in problem["loc"])
    if problem["type"] == "extra_forbidden":
        return f"{field} is not a field"
    return f"{field}: {problem['msg'].removeprefix('Value error, ')}".removeprefix(": ")
