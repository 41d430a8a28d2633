"""The manual's Python examples run, its links lead somewhere, and the example files can be audited."""

import json
import re
import runpy
import subprocess
import sys
from pathlib import Path

import nbclient
import nbformat
import pytest

import controlarm as ca

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language):
    fenced = re.findall(r"^```([^\n]*)\n(.*?)^```", page.read_text(encoding="utf-8"), re.S | re.M)
    return [body for kind, body in fenced if re.fullmatch(language, kind)]


SLOW = ("table-for-my-paper.md", "runs.md", "auditing.md", "networks.md")
WITH_EXAMPLES = [
    pytest.param(page, id=page.name, marks=[pytest.mark.slow] * (page.name in SLOW))
    for page in PAGES
    if blocks(page, "python")
]


@pytest.mark.parametrize("page", WITH_EXAMPLES)
def test_the_examples_of_a_page_run(page, tmp_path):
    script = []
    if any("from torch" in block for block in blocks(page, "python")):
        pytest.importorskip("torch")
    for block in blocks(page, "python"):
        if named := re.match(r"# (\w+\.py)\n", block):  # A file of its own, which a later block may import.
            (tmp_path / named[1]).write_text(block, encoding="utf-8")
        script.append(block)
    (tmp_path / "page.py").write_text("\n".join(script), encoding="utf-8")
    done = subprocess.run([sys.executable, "page.py"], cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr


@pytest.mark.slow
def test_the_notebook_runs_in_a_kernel_and_shows_what_its_text_says(tmp_path):
    notebook = nbformat.read(ROOT / "docs" / "tutorials" / "find-edges.ipynb", as_version=4)
    checks = "assert len(plain.edges) > 2 * len(found.edges); assert len(ca.find_edges(hidden).edges)"
    notebook.cells.append(nbformat.v4.new_code_cell(checks))
    nbclient.execute(notebook, cwd=str(tmp_path), timeout=300)
    assert "adverts" in (tmp_path / "edges.html").read_text(encoding="utf-8")


def test_the_manual_stays_short():
    texts = [page.read_text(encoding="utf-8") for page in PAGES if page.name != "CONTRIBUTING.md"]
    for notebook in ROOT.glob("docs/**/*.ipynb"):
        texts += ["".join(cell["source"]) for cell in json.loads(notebook.read_text(encoding="utf-8"))["cells"]]
    assert sum(len(text.split()) for text in texts) < 35_000


def test_a_measured_table_replaces_the_old_one_and_nothing_else(tmp_path):
    manual = runpy.run_path(str(ROOT / "benchmarks" / "manual.py"))
    page, other = tmp_path / "README.md", "<!-- rates-real -->\nkept\n<!-- /rates-real -->\n"
    page.write_text(f"Before\n<!-- rates -->\nold\n<!-- /rates -->\n{other}")
    manual["write"]("rates", manual["table"](["Score"], [["|r|"]]), tmp_path)
    table = "| Score |\n| --- |\n| \\|r\\| |"
    assert page.read_text() == f"Before\n<!-- rates -->\n\n{table}\n\n<!-- /rates -->\n{other}"
    with pytest.raises(LookupError, match="found 0"):
        manual["write"]("absent", "new", tmp_path)


def test_the_api_page_names_every_public_name():
    named = re.findall(r"`(\w+)`", (ROOT / "docs" / "api.md").read_text(encoding="utf-8"))
    assert set(ca.__all__) - {"__version__"} <= set(named)


def test_the_citation_names_this_version():
    assert f"\nversion: {ca.__version__}\n" in (ROOT / "CITATION.cff").read_text(encoding="utf-8")


def test_every_command_in_the_manual_is_one_that_parses():
    import shlex

    import typer

    from controlarm.cli.main import build

    lines = [line for page in PAGES for block in blocks(page, "(?:sh|bash|console|)") for line in block.splitlines()]
    commands = [line.removeprefix("$ ") for line in lines if re.match(r"(\$ )?controlarm ", line)]
    assert len(commands) > 10
    for line in commands:
        command, words = (
            typer.main.get_command(build()),
            shlex.split(line.split(">")[0].rstrip("\\"), comments=True)[1:],
        )
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        command.make_context("controlarm", words)


def test_the_benchmarks_example_is_a_valid_config():
    import tomllib

    from controlarm.auditing.entries import MethodEntry
    from controlarm.auditing.settings import Config

    config = Config.load(tomllib.loads(blocks(ROOT / "docs" / "benchmark.md", "toml")[0]))
    assert [MethodEntry.of(entry).size for entry in config.methods] == [1, 3]


def test_the_settings_example_is_a_valid_config(tmp_path):
    from controlarm.auditing.settings import Config

    (tmp_path / "c.toml").write_text(blocks(ROOT / "docs" / "auditing.md", "toml")[0])
    assert Config.load(tmp_path / "c.toml").method == {"trees": 200}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize(
    ("example", "needs", "params"),
    [("random_forest", "sklearn", {"trees": 5}), ("tigramite_pcmci", "tigramite", {}), ("attention", "torch", {})],
)
@pytest.mark.slow
def test_an_example_file_is_audited_and_finds_edges(example, needs, params):
    pytest.importorskip(needs)
    config = {"replicates": 3, "variables": 5, "rows": 1500, "scenarios": ["chain"], "method": params, "protocol": 1}
    report = ca.audit(f"{ROOT}/examples/{example}.py:method", stages=["baselines"], config=config, progress=False)
    assert not report.failures
    assert not [flag for flag in report.flags if flag.method == "candidate"]
    assert next(s.mean for s in report.scores if (s.method, s.metric) == ("candidate", "auroc")) > 0.6
