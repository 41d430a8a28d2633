"""An audit in one screen: the answer, a line or two for each claim, and what else a reader must not miss."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import get_args

from rich.text import Text

from controlarm.core.findings import Verdict
from controlarm.core.record import PlanRecord, Record
from controlarm.core.text import count
from controlarm.report import outline, wording
from controlarm.report.answer import answer
from controlarm.report.blocks import Code, Paragraph
from controlarm.report.claim_groups import Group, groups, has_rival_method, rival, some
from controlarm.report.console import VERDICT_STYLES, WIDEST, Page

# A screen has 50 lines. The command adds one that names the report, and the shell its prompt.
_LINES, _COLUMNS = 48, 100
_MOST_NOTICES, _LONGEST_LABEL, _LONGEST_COMMAND = 2, 24, 300


def one_screen(page: Page, record: Record, more: bool) -> list[Text]:
    """`record` has its method's name in it. `more` says where to find the rest."""
    screen = _Screen(page, min(page.console.width, WIDEST) if page.console.is_terminal else _COLUMNS)
    found, blank = answer(record), [Text()]
    top = screen.lines(page.text(wording.title(record.plan), "underline"), 2, hang=0)
    top += screen.lines(page.text(wording.subtitle(record), "dim"), 2, hang=0) + blank
    if warnings := screen.notices(outline.warnings(record), 3):
        top += warnings + blank
    top += [line for sentence in found.sentences for line in screen.lines(page.text(sentence), 4)] + blank
    bottom = [*screen.failure(record), *screen.notices(outline.cautions(record), 3)]
    if not record.stopped:
        bottom += screen.lines(page.paragraph(Paragraph(found.quotable, "For your paper:")), 5)
    closing = wording.fit_counts(record.fits) + " Add --verbose for every claim in full." * more
    bottom += screen.lines(page.paragraph(Paragraph(closing, "Fits:", "quiet")), 2)
    # The room is that of the standard width, so that a narrow terminal scrolls rather than loses claims.
    room = _LINES * max(_COLUMNS, screen.width) // screen.width - 1 - screen.height(top + bottom)
    claims = screen.claims(record, room)
    return [*top, *claims, *(blank if claims else []), *bottom]


@dataclass(frozen=True)
class _Screen:
    page: Page
    width: int

    def height(self, lines: Iterable[Text]) -> int:
        return sum(max(1, -(-line.cell_len // self.width)) for line in lines)

    def lines(self, text: Text, most: int, hang: int = 2) -> list[Text]:
        """Wrapped, and cut off after as much text as `most` lines of the standard width hold."""
        lines, most = self.page.wrapped(text, self.width, hang=hang), max(most, -(-most * _COLUMNS // self.width))
        if len(lines) > most:
            lines[most - 1].truncate(self.width - 4)
            lines[most - 1].append_text(self.page.text(" …"))
        return lines[:most]

    def notices(self, paragraphs: Iterable[Paragraph], most: int) -> list[Text]:
        given = list(paragraphs)
        shown = given[:_MOST_NOTICES]
        if others := len(given) - len(shown):
            shown[-1] = replace(shown[-1], opening=f"{shown[-1].opening} ({others} more with --verbose)")
        return [line for paragraph in shown for line in self.lines(self.page.paragraph(paragraph), most)]

    def failure(self, record: Record) -> Iterator[Text]:
        """The commonest cause. A run that it stopped has no claims to show, and so has room for the traceback."""
        for failure in record.failures[:1]:
            others = f" ({count(len(record.failures) - 1, 'other cause')} with --verbose)" * bool(record.failures[1:])
            yield from self.lines(self.page.paragraph(Paragraph(failure.cause, wording.failed(failure) + others)), 2)
            if record.stopped and failure.traceback.strip():
                for line in self.page.code(Code(failure.traceback.strip("\n")), 2)[-8:]:
                    line.truncate(self.width)
                    yield line
            if len(failure.rerun) <= _LONGEST_COMMAND:
                yield from self.page.code(Code(f"To see it fail: {failure.rerun}"), 2)

    def claims(self, record: Record, room: int) -> list[Text]:
        """With names where there is room for them, else in counts, and else only the first."""
        found = [g for g in groups(record) if not record.stopped or any(c.effect is not None for c in g.claims)]
        labels = [[self.page.text(wording.clipped(word, _LONGEST_LABEL)) for word in (g.stage, g.claim)] for g in found]
        for column in zip(*labels, strict=True):
            widest = max(label.cell_len for label in column)
            for label in column:
                label.align("left", widest + 2)
        starts = [Text.assemble((stage.plain, "dim"), claim) for stage, claim in labels]

        def rows(most: int) -> list[list[Text]]:
            texts = (start + self._fates(group, record.plan, most) for start, group in zip(starts, found, strict=True))
            return [self.page.wrapped(t, self.width, hang=len(s)) for s, t in zip(starts, texts, strict=True)]

        named, counted = rows(4), rows(0)
        for index in sorted(range(len(found)), key=lambda index: -len(named[index])):
            if sum(map(len, named)) > room:
                named[index] = counted[index]
        lines = [line for row in named for line in row]
        if len(lines) <= room:
            return lines
        return [*lines[: max(room - 1, 0)], self.page.text("… and more with --verbose", "dim")]

    def _fates(self, group: Group, plan: PlanRecord, most: int) -> Text:
        """`survives on linear; refuted on chaotic by forest; 2 inconclusive`, naming at most `most` scopes."""
        parts = []
        for verdict in get_args(Verdict):
            if not (claims := group.judged(verdict)):
                continue
            words = wording.tally(claims)[verdict]
            if most and verdict in ("survives", "refuted"):
                everywhere = len(claims) == len(group.claims) > 2
                words = f"{verdict} on {f'all {len(claims)}' if everywhere else some((c.scope for c in claims), most)}"
                if verdict == "refuted" and (rivals := [rival(c, plan) for c in claims if has_rival_method(c)]):
                    words += f", by {some(rivals, most - 1)}"
            parts.append(self.page.text(words, VERDICT_STYLES[verdict]))
        return Text("; ").join(parts)
