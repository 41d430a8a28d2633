"""`controlarm discover`, as a user runs it."""

import bz2
import csv
import json
import zipfile
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import typer
from statsmodels.stats.multitest import multipletests
from typer.testing import CliRunner

import controlarm as ca
from controlarm.cli.discover import command
from controlarm.edges.causeme import causeme_result

PLAIN = "--adjust none --null none"
HOSTILE = ["=1+1", "<b>x</b>", "[red]", "a_b & $c$"]


@pytest.fixture
def run(tmp_path, monkeypatch, planted, caplog):
    monkeypatch.chdir(tmp_path)
    caplog.set_level("INFO", "controlarm")
    pd.DataFrame(planted, columns=list("abcd")).to_csv("data.csv", index=False)
    app = typer.Typer()
    app.command()(command)
    return lambda line, *more: CliRunner().invoke(app, [*line.split(), *map(str, more)], catch_exceptions=False)


def shown_rows(result):
    return [line.split() for line in result.stdout.splitlines()[4:] if line.startswith(" ") and line.strip()]


def test_the_planted_edge_is_shown_and_every_pair_is_written(run, planted):
    result = run(f"data.csv {PLAIN} --out new/edges.csv")
    assert [row[:3] for row in shown_rows(result)] == [["a", "b", "2"]]
    written = pd.read_csv("new/edges.csv")
    assert list(written) == ["cause", "effect", "lag", "score", "pvalue"]
    pd.testing.assert_frame_equal(written, ca.discover("data.csv", "robust-granger").to_frame(), check_dtype=False)


@pytest.mark.parametrize("flags", ["", "--fdr 0.1"])
def test_the_columns_have_one_order_and_a_clean_file_keeps_its_scores(run, flags):
    run(f"data.csv {PLAIN} {flags} --out plain.csv")
    run(f"data.csv --null 19 --stability 2 {flags} --out full.csv")
    plain, full = pd.read_csv("plain.csv"), pd.read_csv("full.csv")
    assert list(full)[5:] == [
        "qvalue",
        "stability",
        "selected",
        "coefficient",
        "low",
        "high",
        "coefficient_lag",
        "units",
    ]
    pd.testing.assert_frame_equal(full.iloc[:, :5], plain.iloc[:, :5], check_exact=True)


def test_the_report_shows_the_graph_both_controls_and_what_was_adjusted(run, planted):
    pd.DataFrame(planted + np.linspace(0, 9, 600)[:, None], columns=list("abcd")).to_csv("trend.csv", index=False)
    run("trend.csv --method pcmci --method granger --null 39 --report report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    for shown in (
        "a → b, lag 2",
        "39 copies",
        "planted edges were found at strength",
        "took out a trend",
        "agree on 1",
    ):
        assert shown in page
    assert page.count("<svg") == 3 * 2 + 2 * 4


def test_a_method_without_lags_or_pvalues_keeps_the_same_columns(run):
    result = run(f"data.csv {PLAIN} --method correlation --top 2 --out edges.csv")
    assert "a ranking, not a test" in result.stdout
    assert len(shown_rows(result)) == 2
    written = pd.read_csv("edges.csv")
    assert list(written) == ["cause", "effect", "lag", "score", "pvalue"]
    assert len(written) == 12 and written.lag.isna().all() and written.pvalue.isna().all()


def test_qvalues_are_benjamini_and_hochbergs(run):
    result = run("data.csv --null none --fdr 0.6 --out edges.csv")
    written = pd.read_csv("edges.csv")
    rejected, qvalues, *_ = multipletests(written.pvalue, 0.6, "fdr_bh")
    np.testing.assert_allclose(written.qvalue, qvalues)
    assert len(shown_rows(result)) == rejected.sum()


def test_stability_tells_the_planted_edge_from_noise_and_follows_the_seed(run):
    for name, seed in (("one", 1), ("same", 1), ("other", 2)):
        run(f"data.csv --stability 30 --seed {seed} --out {name}.csv")
    stability = pd.read_csv("one.csv").stability
    assert stability[0] == 1 and stability[1:].mean() < 0.15
    assert Path("one.csv").read_bytes() == Path("same.csv").read_bytes() != Path("other.csv").read_bytes()


def test_parameters_reach_the_method(run):
    run("data.csv --method granger --max-lag 2 --param orders=all --out edges.csv")
    expected = ca.discover("data.csv", "granger", 2, orders="all").to_frame().score
    np.testing.assert_allclose(pd.read_csv("edges.csv").score, expected)


def test_a_users_prints_stay_out_of_the_results_and_its_failure_is_one_line(run):
    Path("mine.py").write_text("def f(x, max_lag, top=1):\n    print('chatter')\n    return abs(x.T @ x) * (1 / top)\n")
    result = run("data.csv --method mine.py:f --param top=2.5")
    assert "chatter" in result.stderr and "chatter" not in result.stdout
    failed = run("data.csv --method mine.py:f --param top=0 --out edges.csv")
    assert failed.exit_code == 1 and "mine.py:f raised ZeroDivisionError" in failed.stderr
    assert not Path("edges.csv").exists()


def test_names_stay_text_in_every_output(run, planted):
    pd.DataFrame(planted, columns=HOSTILE).to_csv("hostile.csv", index=False)
    result = run("hostile.csv --top 36 --out edges.csv --graph graph.svg --report report.html")
    page = Path("report.html").read_text(encoding="utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "<b>" not in page
    assert all(name in result.stdout for name in HOSTILE)
    with Path("edges.csv").open() as file:
        assert {row["cause"] for row in csv.DictReader(file)} == {"'=1+1", *HOSTILE[1:]}
    assert set(HOSTILE) <= {element.text for element in ElementTree.parse("graph.svg").iter()}


def test_escape_codes_in_a_name_reach_no_output(run, planted):
    pd.DataFrame(planted, columns=["a\x1b[2J", "b\x9b31m\x07", "c", "d"]).to_csv("codes.csv", index=False)
    result = run("codes.csv --null 19 --out edges.csv")
    for text in (Path("edges.csv").read_text(encoding="utf-8"), result.stdout):
        assert "a\\x1b[2J" in text and not set("\x1b\x9b\x07") & set(text)


@pytest.mark.parametrize(
    ("flag", "name"), [("--out", "run.sqlite"), ("--out", "fits.csv"), ("--report", "report.html")]
)
def test_no_output_replaces_a_file_of_a_run(run, flag, name):
    folder = Path("runs/x")
    folder.mkdir(parents=True)
    for stored in ("run.sqlite", "fits.csv", "report.html"):
        (folder / stored).write_text("stored")
    with pytest.raises(ca.InputError, match="run"):
        run(f"data.csv {flag} {folder / name}")
    assert (folder / name).read_text() == "stored"


@pytest.mark.parametrize(("name", "start"), [("graph.png", b"\x89PNG"), ("graph.PDF", b"%PDF")])
def test_pictures(run, name, start):
    run(f"data.csv --graph {name}")
    assert Path(name).read_bytes().startswith(start)


@pytest.mark.parametrize(("letter", "warned"), [("\N{CIRCLED LATIN CAPITAL LETTER A}", False), ("\U0010fff0", True)])
def test_a_picture_takes_a_letter_from_any_installed_font(run, caplog, letter, warned):
    """Matplotlib's usual font lacks both. Another of its own has the first, and none has the second."""
    Path("named.csv").write_text(Path("data.csv").read_text().replace("c,d", f"c,{letter}", 1), encoding="utf-8")
    run("named.csv --null none --graph graph.png")
    assert ("letters of the names" in caplog.text) == warned


def test_a_picture_of_no_edges_says_so(run):
    run("data.csv --columns c,d --graph graph.svg")
    assert "No edge was selected." in Path("graph.svg").read_text(encoding="utf-8")


def test_random_walks_get_a_warning(run, planted, caplog):
    run("data.csv")
    assert "random walk" not in caplog.text
    pd.DataFrame({"price": planted[:, 2].cumsum(), "b": planted[:, 3]}).to_csv("walk.csv")
    run("walk.csv")
    assert 'random walk: "price".' in caplog.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out data.csv", "is an input"),
        ("--out .", "is a folder"),
        ("--out data.csv/edges.csv", "can't be written"),
        ("--out edges.png", "--graph draws a picture"),
        ("--graph graph.gif", ".png, .svg, .pdf"),
        ("--method lasso --fdr 0.1 --null none", "lasso gives no p-values"),
        ("--report report.pdf", "End it in .html"),
        ("--out both.html --report both.html", "a file of its own"),
        ("--max-lag soon", '"auto" or a whole number'),
        ("--max-lag 0", "at least 1"),
        ("--adjust trends", 'Did you mean "trend"'),
        ("--adjust trend,tails", 'unknown adjustment "tails"'),
        ("--timezone Europe/Berln", 'Did you mean "Europe/Berlin"'),
        ("--holidays Narnia", "ISO code"),
        ("--holidays US", "need dates"),
        ("--holidays US --adjust trend", "Add that to --adjust"),
        ("--null 5", "at least 19"),
        ("--null 20 --fdr 0.01", "Give --null 100 or more"),
        ("--target e", 'in --target, "e"'),
        ("--forbid a", "CAUSE:EFFECT"),
        ("--forbid *:*", "leave no pair"),
        ("--method ols --method ols", "Give each once"),
        ("--method ols --method lasso --param pc_alpha=0.1", "none of the methods"),
        ("--fdr 5", "between 0 and 1"),
        ("--param pc_alpha", "NAME=VALUE"),
        ("--stability 0", "at least 2"),
        ("--decimal ;", "--decimal takes"),
        ("data.csv", "given twice"),
    ],
)
def test_bad_flags_are_refused_and_nothing_is_touched(run, flags, message):
    before = Path("data.csv").read_bytes()
    with pytest.raises(ca.InputError, match=message):
        run(f"data.csv {flags}")
    assert {path.name: path.read_bytes() for path in Path().iterdir()} == {"data.csv": before}


def test_a_causeme_archive_gives_a_causeme_result(run, planted):
    sets = {"toy_N-4_T-300_0002.txt": planted[300:, ::-1], "toy_N-4_T-300_0001.txt": planted[:300]}
    with zipfile.ZipFile("toy.zip", "w") as archive:
        for name, x in sets.items():
            archive.writestr(name, "".join(" ".join(map(str, row)) + "\n" for row in x))
    path = run("toy.zip --method-sha abc --param pc_alpha=0.1").stdout.strip()
    result = json.loads(bz2.decompress(Path(path).read_bytes()))
    labels = [result[key] for key in ("method_sha", "parameter_values", "model", "experiment")]
    assert labels == ["abc", "max_lag=3,pc_alpha=0.1", "toy", "toy_N-4_T-300"]
    np.testing.assert_allclose(result["scores"][0], ca.discover(planted[:300], pc_alpha=0.1).merged.ravel())
    for number, cell in enumerate([0 * 4 + 1, 3 * 4 + 2]):
        assert result["lags"][number][cell] == 2 and result["pvalues"][number][cell] < 1e-9
    assert len(result["runtimes"]) == 2
    plain = ca.discover(planted[:300], pc_alpha=0.1)
    np.testing.assert_allclose(result["pvalues"][0], np.minimum(3 * plain.pvalues.min(axis=2), 1).ravel())

    assert shown_rows(run("toy.zip --sheet toy_N-4_T-300_0002.txt"))[0][:3] == ["x3", "x2", "2"]
    with pytest.raises(ca.InputError, match="CauseMe experiment"):
        run("toy.zip --out edges.csv")


def test_causeme_pvalues_of_absent_links_are_small_no_more_often_than_they_say():
    rng = np.random.default_rng(0)
    fits = [(ca.discover(rng.normal(size=(150, 6)), max_lag=5), 0.0) for _ in range(40)]
    pvalues = np.array(json.loads(bz2.decompress(causeme_result("toy_N-6_T-150", "", {}, fits)))["pvalues"])
    assert 0.02 < (pvalues[:, ~np.eye(6, dtype=bool).ravel()] <= 0.05).mean() < 0.08


def test_the_real_causeme_sample_has_the_form_of_the_real_result(run, real_data):
    run("--method ols --out result.json.bz2", real_data / "formats" / "linear-VAR_N-3_T-150.zip")
    ours, sample = (
        json.loads(bz2.decompress(path.read_bytes()))
        for path in (Path("result.json.bz2"), real_data / "formats" / "causeme-result.json.bz2")
    )
    assert set(sample) <= set(ours) and np.shape(ours["scores"]) == (200, 9)
    assert (ours["model"], ours["experiment"]) == (sample["model"], sample["experiment"])


def test_the_river_gauges_as_exported(run, real_data, caplog):
    result = run("", *sorted((real_data / "rivers").iterdir()))
    assert "1,095 rows of 3 variables (Dillingen, Kempten, Lenggries)" in caplog.text
    assert shown_rows(result)[0][:3] == ["Kempten", "Dillingen", "1"]
