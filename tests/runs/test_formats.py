"""What users stored in any format opens, whole, in this version. The fixtures are never regenerated."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

import controlarm as ca
from controlarm.auditing.report.report import Report
from controlarm.auditing.settings import Config
from controlarm.engine.store.reader import read_run
from controlarm.paper.report import Reproduction
from controlarm.runs.compare import compare
from controlarm.runs.saved import export_report, load_run
from controlarm.scenarios.real.cards import load_card

FIXTURES = Path(__file__).parents[1] / "fixtures"
FIXTURE = FIXTURES / "format-1"


def holds(new, old):
    """Whether `new` has all that `old` has. A later version may add keys."""
    if isinstance(old, dict):
        return all(key in new and holds(new[key], value) for key, value in old.items() if key != "format")
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return new == old


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(FIXTURE, tmp_path / "format-1")


def test_the_report_comes_back_whole_from_the_store_alone(stored):
    written = json.loads((stored / "audit" / "report.json").read_text(encoding="utf-8"))
    (stored / "audit" / "report.json").unlink()
    assert holds(json.loads(export_report(stored / "audit", "json", None)), written)


def test_a_reproductions_report_comes_back_whole():
    written = json.loads((FIXTURE / "reproduction.json").read_text(encoding="utf-8"))
    assert holds(Reproduction.from_dict(written).to_dict(), written)


def test_a_new_run_in_the_old_folder_keeps_what_was_there(stored):
    def old_rows():
        with closing(sqlite3.connect(stored / "audit" / "run.sqlite")) as store:
            return set(store.execute("SELECT key, scores FROM results"))

    before = old_rows()
    config = {"replicates": 3, "scenarios": ["random"]}
    ca.audit("ols", stages=["baselines"], out=stored / "audit", config=config, jobs=1, progress=False)
    assert before < old_rows()


def test_the_audit_has_every_part_and_renders(stored):
    report = load_run(stored / "audit")
    assert {e.kind for section in report.sections for e in section.exhibits} == {
        "heatmaps",
        "gain-split",
        "ranks",
        "sweep",
    }
    assert report.failures[0].cause == "the process exited with code 3"
    for form in ("html", "md", "csv", "json", "latex"):
        assert "gains-from-interventions" in ca.render(stored / "audit", form, stored / f"report.{form}")
    assert "| random |" in ca.render(stored / "audit", table=True)
    assert {row.lead.effect for row in compare(stored / "audit", stored / "audit").differences} == {0}


def test_every_fits_scores_and_truth_still_give_its_metrics(stored):
    with closing(sqlite3.connect(stored / "audit" / "run.sqlite")) as store:
        written = {key: json.loads(metrics) for key, metrics in store.execute("SELECT key, metrics FROM results")}
    table = list(read_run(stored / "audit").table().measured())
    finished = [(fit, result) for fit, result in table if result.status == "ok"]
    assert 500 < len(finished) < len(table)
    for fit, result in finished:
        assert {name: result.metrics[name] for name in written[fit.key]} == pytest.approx(written[fit.key], abs=1e-12)
        assert not {"f1", "shd", "false_positive_rate"} & result.metrics.keys()  # Format 1 kept no p-values.


def test_the_card_and_the_config_load():
    card = load_card(FIXTURE / "card.toml")
    assert [(edge.cause, edge.effect, edge.lag, edge.status) for edge in card.edges] == [
        ("a", "b", 1, "exact"),
        ("b", "c", None, "heuristic"),
    ]
    assert card.indirect == (("a", "c"),)
    assert Config.load(FIXTURE / "config.toml").variables == 4


@pytest.mark.parametrize("form", [1, 2, 3])
def test_an_export_gets_the_verdicts_that_it_got(form, tmp_path):
    shutil.unpack_archive(FIXTURES / f"format-{form}-export" / "export.zip", tmp_path)
    old, *_ = json.loads((FIXTURES / f"format-{form}-export" / "report.json").read_text(encoding="utf-8"))["claims"]
    report = ca.audit(str(tmp_path / "export"), jobs=1, progress=False)
    claim = report.claims[0]
    assert (report.plan.protocol, claim.verdict, claim.control) == (form, old["verdict"], old["control"])
    assert [lead.effect for lead in claim.leads] == pytest.approx([lead["effect"] for lead in old["leads"]], abs=1e-9)


@pytest.mark.parametrize("kind", ["audit", "benchmark"])
@pytest.mark.parametrize("form", [2, 3])
def test_a_folder_comes_back_whole_from_its_store(form, kind, tmp_path):
    folder = shutil.copytree(FIXTURES / f"format-{form}" / kind, tmp_path / kind)
    assert ca.verify(folder, refits=0).ok
    written, fits = json.loads((folder / "report.json").read_text(encoding="utf-8")), pd.read_csv(folder / "fits.csv")
    (folder / "report.json").unlink()
    (folder / "fits.csv").unlink()
    assert holds(json.loads(ca.render(folder, "json")), written)
    loaded, fits = (f.sort_values(list(f.columns[:4]), ignore_index=True) for f in (ca.load_fits(folder), fits))
    pd.testing.assert_frame_equal(loaded[fits.columns], fits, check_dtype=False, atol=1e-5)


def test_a_board_comes_back_whole_whatever_board_is_shipped_now(tmp_path, monkeypatch):
    monkeypatch.setattr("controlarm.benchmarking.board.stored.shipped", None)
    folder = shutil.copytree(FIXTURES / "format-3" / "board", tmp_path / "board")
    written = json.loads((folder / "report.json").read_text(encoding="utf-8"))
    (folder / "report.json").unlink()
    assert holds(load_run(folder).to_dict(), written) and len(ca.load_fits(folder)) == 108
    assert "takes place 20 of 36" in ca.render(folder, "md")


def test_the_config_of_format_2_loads():
    config = Config.load(FIXTURES / "format-2" / "config.toml")
    assert (config.replicates, len(config.methods)) == (3, 2)


def test_an_old_report_gets_its_methods_name_only_where_it_meant_the_role():
    old = json.loads((FIXTURES / "format-2" / "audit" / "report.json").read_text(encoding="utf-8"))
    kept = "my candidate read candidate.py, candidates and --debug a/0/candidate"
    old |= {
        "plan": old["plan"] | {"candidate": "my candidate"},
        "notes": [f"{kept}; the candidate's twin, for a candidate."],
    }
    assert Report.from_dict(old).notes == (f"{kept}; my candidate's twin, for a method.",)


def test_the_config_and_the_card_of_format_3_load():
    assert Config.load(FIXTURES / "format-3" / "config.toml").family == "linear"
    assert load_card(FIXTURES / "format-3" / "card.toml").name == "two days"
