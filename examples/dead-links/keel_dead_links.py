"""A Keel workflow: find dead links between Markdown files, and propose the file that each one meant."""

import difflib
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from urllib.parse import quote, unquote

from pydantic import DirectoryPath, Field

import keel

# The target of [text](target) or [text](target#anchor). A colon or a leading slash means that it is not a file here.
LINK = re.compile(r"(?<=\]\()[^\s()#:/][^\s()#:]*(?=[)#])")


class LinkSettings(keel.Settings):
    area = "Dead links"

    folder: DirectoryPath = Field(Path(), alias="DEAD_LINKS_FOLDER", description="The folder of Markdown files.")


def read(page: Path) -> str:
    return page.read_bytes().decode(errors="surrogateescape")  # Any bytes and line endings survive a rewrite.


def targets(page: Path) -> list[str]:
    return LINK.findall(read(page)) if page.is_file() else []


def is_alive(page: Path, target: str) -> bool:
    return (page.parent / unquote(target)).exists()


class MendLink(keel.Action):
    type = "mend_link"
    app = "files"
    title = "Link fix"
    editable = ("new",)

    page: Path
    old: str
    new: str = Field(pattern=r"^[^\s()#:]+$")

    def preview(self, context: keel.Context) -> list[keel.Note]:
        return [keel.Note(label=self.page.name, text=f"- {self.old}\n+ {self.new}", kind="diff")]

    def perform(self, context: keel.Context, write: keel.Write) -> keel.Resource:
        mended = LINK.sub(lambda link: self.new if link[0] == self.old else link[0], read(self.page))
        draft = self.page.with_name(f".{self.page.name}.{write.key[:8]}")
        try:
            draft.write_bytes(mended.encode(errors="surrogateescape"))
            draft.chmod(self.page.stat().st_mode)
            draft.replace(self.page)
        except OSError as error:
            raise keel.Refused(f"Cannot write {self.page}: {error.strerror}", fix="Check its permissions.") from error
        return keel.Resource(str(self.page))

    def find(self, context: keel.Context, write: keel.Write) -> keel.Resource | None:
        return keel.Resource(str(self.page)) if self._is_mended() else None

    def verify(self, context: keel.Context, write: keel.Write, resource: keel.Resource) -> keel.Json:
        if not self._is_mended():
            raise keel.Mismatch(f"{self.page.name} does not link to {self.new} in place of {self.old}")
        return {"links": targets(self.page).count(self.new)}

    def _is_mended(self) -> bool:
        links = targets(self.page)
        return self.new in links and self.old not in links


@keel.rule
def target_exists(exists: bool, plan: keel.Plan) -> keel.Verdict | None:
    return None if exists else keel.Verdict(keel.Effect.BLOCK, "The new link would be dead too")


@keel.rule
def ask_the_author(exists: bool, plan: keel.Plan) -> keel.Verdict:
    return keel.Verdict(keel.Effect.REQUIRE_APPROVAL, "A similar name is only a guess")


class DeadLinks(keel.Workflow):
    name = "dead-links"
    runbook = keel.Runbook(research=("find the closest file",), submit="rewrite the link")
    actions = (MendLink,)
    rules = (target_exists, ask_the_author)
    serial = True  # Two fixes to one file must not overwrite each other.

    def discover(self, context: keel.Context, search: keel.Search) -> Iterator[keel.Opportunity]:
        folder = context.config.read(LinkSettings).folder.resolve()
        for page in islice(sorted(folder.rglob("*.md")), search.limit):
            for target in targets(page):
                if not is_alive(page, target):
                    yield keel.Opportunity(
                        subject=str(page.relative_to(folder)),
                        key=f"{page}#{target}",
                        title=f"{page.name} links to {target}",
                        data={"folder": str(folder), "page": str(page), "target": target},
                    )

    def propose(self, research: keel.Research) -> keel.Plan:
        data = research.task.data
        folder, page, target = Path(data["folder"]), Path(data["page"]), data["target"]

        def closest_file(step: keel.Step) -> str:
            wanted = Path(unquote(target))
            files = {file.stem: file for file in sorted(folder.rglob("*")) if file.suffix == wanted.suffix}
            step.counters["candidates"] = len(files)
            matches = difflib.get_close_matches(wanted.stem, files, n=1)
            if not matches:
                raise keel.Obsolete(f"No file has a name like {wanted.name}")
            step.detail = os.path.relpath(files[matches[0]], page.parent)
            return quote(step.detail)

        new = research.step("find the closest file", str, closest_file)
        return keel.Plan(
            actions=(MendLink(page=page, old=target, new=new),),
            rationale=f"{target} does not exist, and {new} has the closest name.",
            planner="closest name",
        )

    def facts(self, context: keel.Context, task: keel.Task, plan: keel.Plan) -> bool:
        [fix] = plan.actions
        assert isinstance(fix, MendLink)
        if fix.old not in targets(fix.page) or is_alive(fix.page, fix.old):
            raise keel.Obsolete("Someone has already dealt with this link")
        return is_alive(fix.page, fix.new)
