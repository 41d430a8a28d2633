"""Writes measured tables into the manual, so that no figure is copied by hand.

A page keeps the place of a table with two lines, `<!-- NAME -->` and `<!-- /NAME -->`. The table is kept in the page
itself, where it shows in a plain clone as well as on the site.
"""

import re
import shlex
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path

ROOT = Path(__file__).parents[1]


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(str(cell).replace("|", r"\|") for cell in line) + " |" for line in lines)


def with_command(text: str) -> str:
    """A table, and under it the command that is measuring it now."""
    return f"{text}\n\nFrom `{shlex.join(['python', f'benchmarks/{Path(sys.argv[0]).name}', *sys.argv[1:]])}`."


def write(name: str, text: str, root: Path = ROOT) -> Path:
    """Put Markdown between the marks called `name`, in the one page that has them."""
    start, end = f"<!-- {name} -->", f"<!-- /{name} -->"
    place = re.compile(f"^{re.escape(start)}$.*?^{re.escape(end)}$", re.S | re.M)
    pages = [root / "README.md", *sorted((root / "docs").rglob("*.md"))]
    found = [page for page in pages if place.search(page.read_text(encoding="utf-8"))]
    if len(found) != 1:
        raise LookupError(f"Expected one page with the lines {start} and {end}, but found {len(found)}.")
    page = found[0]
    filled = place.sub(lambda _: f"{start}\n\n{text.strip()}\n\n{end}", page.read_text(encoding="utf-8"))
    page.write_text(filled, encoding="utf-8")
    return page
