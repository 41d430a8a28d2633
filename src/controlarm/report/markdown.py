"""A report as GitHub-flavoured Markdown, with tables where the other formats have figures."""

import html
import re
from collections.abc import Iterable

from controlarm.report.blocks import (
    Answer,
    Block,
    Code,
    Document,
    Figure,
    Heading,
    Overview,
    Paragraph,
    Row,
    Table,
    Verdicts,
)
from controlarm.report.wording import one_line, visible

_MARKS = re.compile(r"[\\`*_\[\]|$#~]")
_LIST_MARK = re.compile(r"^(\d*)([-+.)=])")


def render_markdown(document: Document) -> str:
    parts = [f"# {_text(document.title)}", _text(document.subtitle), *map(_block, document.blocks)]
    return "\n\n".join(filter(None, parts)) + "\n"


def table_markdown(table: Table, under: Iterable[Paragraph]) -> str:
    """A table on its own, with paragraphs under it."""
    return "\n\n".join([_table(table), *map(_block, under)])


def paragraph_markdown(paragraph: Paragraph) -> str:
    return _block(paragraph)


def _text(text: str) -> str:
    return html.escape(_MARKS.sub(r"\\\g<0>", one_line(text).strip()), quote=False)


def _block(block: Block) -> str:
    match block:
        case Heading(text, level, stage):
            return f"{'#' * (level + 1)} {_text(f'{stage}: {text}' if stage else text)}"
        case Answer():
            return "\n\n".join(map(_block, block.paragraphs))
        case Paragraph(text, opening, tone):
            words = f"*{_text(opening)}* {_text(text)}" if opening else _LIST_MARK.sub(r"\1\\\2", _text(text))
            return f"> {words}" if tone in ("notice", "warning") else words
        case Code(text):
            fence = "`" * (1 + max(map(len, ["``", *re.findall("`+", text)])))
            return f"{fence}text\n{visible(text)}\n{fence}"
        case Verdicts():
            return "\n".join(f"- *{c.verdict}*: {_text(label)} {_text(c.reason)}" for c, label in block.labelled)
        case Overview():
            return _block(block.table)
        case Table():
            return f"{_text(block.caption)}:\n\n{_table(block)}"
        case Figure():
            return ""


def _table(table: Table) -> str:
    columns, lines = len(table.rows[0].cells), []
    rule = "|" + "|".join(":--" if index < table.words else "--:" for index in range(columns)) + "|"
    for row in table.rows:
        line = _row(row, columns)
        lines += ["", line, rule] if row.kind == "head" else [line]
    return "\n".join(lines).lstrip()


def _row(row: Row, columns: int) -> str:
    marks = ("*" if row.kind == "group" else "**" * (index in row.bold) for index in range(len(row.cells)))
    cells = [cell and f"{mark}{cell}{mark}" for mark, cell in zip(marks, map(_text, row.cells), strict=True)]
    return f"| {' | '.join(cells + [''] * (columns - len(cells)))} |"
