"""A PDF's text and metadata."""

import io
import logging
import re
import unicodedata
from itertools import islice

from httpcore import TimeoutException
from pypdf import PdfReader

from keel.apps.web.fetch import Download
from keel.apps.web.network import Deadline
from keel.apps.web.page import Page, one_line, visible
from keel.runtime.errors import Refused

MOST_PAGES = 150
FILE_NAME = re.compile(r"^Microsoft \w+ - |\.(?:docx?|pdf|indd|tex|dvi|rtf|qxd)$|^untitled", re.IGNORECASE)
HEADING = re.compile(r"[A-Z]\S*(?: \S+){1,15}(?<![.,;])")

# pypdf warns about every flaw that it works around, and a stranger's flaws are not the user's concern.
logging.getLogger("pypdf").setLevel(logging.CRITICAL)


def read_pdf(found: Download, seconds: float) -> Page:
    deadline = Deadline(seconds)
    try:
        reader = PdfReader(io.BytesIO(found.body))
        pages = [page.extract_text() for page in islice(reader.pages, MOST_PAGES) if deadline.remaining()]
        info = reader.metadata
        title, author = (one_line(info.title), one_line(info.author)) if info else ("", "")
        year = re.search(r"\d{4}", str(info.creation_date_raw)) if info else None
    except TimeoutException:
        raise Refused(f"The PDF takes more than {seconds:g} seconds to read") from None
    except Exception:  # A damaged file can fail in pypdf with almost any type.
        raise Refused("The PDF is damaged or needs a password") from None
    # Typesetting joins letters into ligatures, and splits words across lines.
    typeset = unicodedata.normalize("NFKC", visible("\n".join(pages)))
    text = " ".join(re.sub(r"(?<=[a-z])-\n(?=[a-z])", "", typeset).split())
    if not text:
        raise Refused("The PDF has no text; it may be a scan")
    if not title or FILE_NAME.search(title):
        first_line = one_line(pages[0].strip().partition("\n")[0])
        title = first_line if HEADING.fullmatch(first_line) else ""
    return Page(
        url=found.url,
        title=title,
        text=text,
        whole_text=text,
        authors=[name.strip() for name in author.split(";") if " " in name.strip()],
        # A file may be made long after its text was published, so the year counts only if the first page has it too.
        date=year[0] if year and year[0] in pages[0] else None,
        pdf=True,
    )
