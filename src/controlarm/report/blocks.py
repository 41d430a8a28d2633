"""A report as a sequence of blocks. Their text is plain: each format escapes it in its own way."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from controlarm.core.findings import Claim, Section
from controlarm.report.figures.panel import Panel
from controlarm.report.wording import tally


@dataclass(frozen=True)
class Heading:
    """`stage` is the name of the stage whose question this is. The overview links to those that are `anchored`."""

    text: str
    level: Literal[1, 2] = 1
    stage: str = ""
    anchored: bool = False


@dataclass(frozen=True)
class Paragraph:
    """`opening` is set in bold before the text."""

    text: str
    opening: str = ""
    tone: Literal["plain", "quiet", "notice", "warning"] = "plain"


@dataclass(frozen=True)
class Code:
    text: str


@dataclass(frozen=True)
class Verdicts:
    claims: Sequence[Claim]


@dataclass(frozen=True)
class Row:
    """A `head` names the columns, and a `group` is one cell that names the rows under it.

    Every cell of a `strong` row is in bold. In another row, those whose indices are in `bold` are.
    """

    cells: Sequence[str]
    kind: Literal["head", "group", "body", "strong"] = "body"
    bold: frozenset[int] = frozenset()

    def is_bold(self, index: int) -> bool:
        return self.kind == "strong" or index in self.bold


@dataclass(frozen=True)
class Table:
    """The first `words` columns hold words, and the rest numbers. A format may move a `detail` out of the way."""

    caption: str
    rows: Sequence[Row]
    words: int = 1
    detail: bool = True


@dataclass(frozen=True)
class Overview:
    """Each stage with its claims."""

    stages: Sequence[tuple[Section, Sequence[Claim]]]

    @property
    def table(self) -> Table:
        rows = [Row((s.stage, s.question, ", ".join(tally(claims).values()))) for s, claims in self.stages]
        return Table("", [Row(("Stage", "Question", "Claims"), "head"), *rows], words=3, detail=False)


@dataclass(frozen=True)
class Figure:
    """Panels of one width, which a format sets side by side where there is room."""

    name: str
    caption: str
    panels: Sequence[Panel]


Block = Heading | Paragraph | Code | Verdicts | Table | Overview | Figure


@dataclass(frozen=True)
class Document:
    title: str
    subtitle: str
    blocks: Sequence[Block]


def emphasis(strong: bool) -> Literal["strong", "body"]:
    return "strong" if strong else "body"
