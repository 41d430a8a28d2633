import io
from dataclasses import replace

import pytest
from report.records import FOREIGN, MARKUP, RERUN
from rich.cells import cell_len
from rich.console import Console

from controlarm.core.findings import CANDIDATE, Flag
from controlarm.report.terminal import print_report


def printed(record, width=80, terminal=False, encoding="utf-8"):
    stream = io.TextIOWrapper(io.BytesIO(), encoding=encoding)
    print_report(record, Console(file=stream, width=width, force_terminal=terminal, color_system=None))
    stream.seek(0)
    return stream.read()


def test_off_a_terminal_each_claim_is_one_line(audited):
    report, _ = audited
    lines = printed(report, width=40).splitlines()
    for claim in report.claims:
        assert f"  {claim.verdict:14}{claim.claim}, {claim.scope}. {claim.reason}" in lines
    for section in report.sections:
        assert f"{section.stage}: {section.question}" in lines


@pytest.mark.parametrize("width", [80, 120])
def test_on_a_terminal_all_but_code_is_wrapped_and_nothing_is_lost(awkward, width):
    text = printed(awkward, width, terminal=True)
    assert [line.strip() for line in text.splitlines() if cell_len(line) > width] == ["x" * 300, RERUN]
    assert "".join(text.split()).replace("!", "") == "".join(printed(awkward).split()).replace("!", "")


def test_names_are_neither_markup_nor_control_codes(awkward):
    text = printed(awkward)
    for name in (*MARKUP, *FOREIGN, "two lines", r"\x1b[31mred\x07", r"\u202eevil\udc80"):
        assert f"Ask {name} now." in text
    assert "\x1b" not in text


def test_a_terminal_without_unicode(awkward):
    text = printed(awkward, encoding="ascii")
    assert "Without =1+1 -> <b>x</b>," in text
    assert r"Ask \u9ec4\u6cb3 now." in text


def test_a_wiring_flag_opens_and_closes_the_summary(plain):
    text = printed(plain)
    assert text.index("Warning (transposed)") < text.index("Is it first?") < text.index("grid-edge")
    assert "transposed" in text.splitlines()[-1]
    assert "Warning" not in printed(replace(plain, flags=(Flag("grid-edge", "At the end.", CANDIDATE),)))


def test_provisional_is_said_once(plain):
    assert printed(plain).lower().count("provisional") == 1
    assert "provisional" not in printed(replace(plain, plan=replace(plain.plan, provisional=False))).lower()


def test_the_course_of_the_run(plain):
    text = printed(replace(plain, stopped="f failed on all of its first 9 fits."))
    assert "The run stopped early: f failed on all of its first 9 fits." in text
    assert "Is it first?" in text
    assert "Is it second?" not in text
    assert "3 fits of the candidate failed: ValueError: pcmci granger" in text
    assert 'File "m.py", line 3' in text
    assert "3 versions of the candidate" in text
    assert "1,200 ok, 3 failed, 1 timed out, 40 from an earlier run" in text
    assert "versions" not in printed(replace(plain, versions_tried=1))


def test_many_causes_do_not_flood_the_terminal(plain):
    text = printed(replace(plain, failures=plain.failures * 8))
    assert text.count("Traceback") == 5
    assert "3 rarer causes" in text


def test_ranks_gains_and_sweeps(plain):
    text = " ".join(printed(plain).split())
    assert "granger, strict (3 edges): candidate 3 of 3: pcmci > granger > candidate. Without pcmci → granger" in text
    assert "clamp +0.140 +0.060 +0.010 to +0.120 70% (50% to 90%)" in text
    assert "+0.010 at 0, – at 0.5, +0.200 at 1" in text


def test_a_report_prints_as_its_summary(plain):
    assert repr(plain) == str(plain) == printed(plain).rstrip("\n")
