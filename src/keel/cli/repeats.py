"""A play tells one story in several apps. A reviewer should have to read it once."""

import re
from itertools import groupby
from textwrap import shorten

SENTENCE = re.compile(r"\S.*?(?:[.!?](?=\s)|$)\s*", re.MULTILINE)
CITATION = re.compile(r" ?\[\w+:[^\[\]\s]+\]")
# A pointer to less than this would be no quicker to read.
SHORTEST_FOLD = 100


class Repeats:
    """Remembers the sentences that were shown, and folds later runs of them into a line that points back."""

    def __init__(self) -> None:
        self._seen: set[str] = set()

    def remember(self, text: str) -> str:
        self._seen.update(map(_wording, SENTENCE.findall(text)))
        return text

    def fold(self, text: str) -> str:
        folded = ""
        for is_repeat, group in groupby(SENTENCE.findall(text), lambda each: _wording(each) in self._seen):
            sentences = list(group)
            run = "".join(sentences)
            if is_repeat and len(run) >= SHORTEST_FOLD:
                more = f" ({len(sentences)} sentences)" if len(sentences) > 1 else ""
                start = "\n" if folded.endswith(" ") else ""
                run = f"{start}↑ As above: “{shorten(run.removeprefix('- '), 40, placeholder='…')}”{more}\n"
            folded += run
        self.remember(text)
        return folded.rstrip()


def _wording(sentence: str) -> str:
    return CITATION.sub("", sentence).removeprefix("- ").strip()
