"""MkDocs hooks for the pages that are not Markdown files in docs/.

Each has one source: the README, a notebook, an example, a docstring or the command line's own help. The pages in docs/
link to those files, so that they read well in a clone, and here the links are pointed at the site's pages.
"""

import json
import posixpath
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import Any

import typer
from mkdocs.config.defaults import MkDocsConfig
from mkdocs.structure.files import File, Files
from mkdocs.structure.pages import Page

import controlarm
from controlarm.cli.main import build

ROOT = Path(__file__).parents[1]
NOTEBOOKS = sorted(ROOT.glob("docs/**/*.ipynb"))
VERBATIM = [ROOT / "LICENSE", ROOT / "CITATION.cff", *sorted(ROOT.glob("examples/*.py"))]
SOURCES = [ROOT / "README.md", ROOT / "CHANGELOG.md", ROOT / "CONTRIBUTING.md", *NOTEBOOKS, *VERBATIM]


def place(source: Path) -> str:
    """Where a file of the repository is on the site."""
    if source == ROOT / "README.md":
        return "index.md"
    path = source.relative_to(ROOT / "docs" if source.is_relative_to(ROOT / "docs") else ROOT)
    return (path.with_suffix(".md") if source in SOURCES else path).as_posix()


def on_files(files: Files, config: MkDocsConfig) -> Files:
    files.append(File.generated(config, "site.css", abs_src_path=str(ROOT / "tools" / "site.css")))
    for source in SOURCES:
        text = source.read_text(encoding="utf-8")
        if source in NOTEBOOKS:
            text = "\n\n".join(notebook(json.loads(text)))
        elif source in VERBATIM:
            code = fenced(text, "python" if source.suffix == ".py" else "text")
            text = f"---\nsearch: {{exclude: true}}\n---\n# {source.name}\n\n{code}"
        files.append(File.generated(config, place(source), content=text))
    return files


def on_page_markdown(markdown: str, page: Page, **_: object) -> str:
    here = page.file.src_uri
    source = next((each for each in SOURCES if place(each) == here), ROOT / "docs" / here)

    def relinked(link: re.Match[str]) -> str:
        return "](" + posixpath.relpath(place((source.parent / link[1]).resolve()), posixpath.dirname(here) or ".")

    markdown = re.sub(r"\]\((?!https?:)([^)#]+)", relinked, markdown)
    if source in NOTEBOOKS:
        markdown += f"\n\n[Download this notebook]({source.name})"
    if "<!-- commands -->" in markdown:
        markdown += "\n\n".join(commands(typer.main.get_command(build()), "controlarm"))
    if "<!-- docstrings -->" in markdown:
        names = [name for name in controlarm.__all__ if name != "__version__"]
        markdown += "\n## Functions and classes\n\n" + "\n".join(f"::: controlarm.{name}" for name in names)
    return markdown


def fenced(text: str, language: str) -> str:
    return f"```{language}\n{text.rstrip()}\n```"


def notebook(stored: dict[str, Any]) -> Iterator[str]:
    """Its cells, with the text that they printed when it was saved."""
    for cell in stored["cells"]:
        text = "".join(cell["source"])
        yield fenced(text, "python") if cell["cell_type"] == "code" else text
        for output in cell.get("outputs", []):
            yield fenced("".join(output["text"] if "text" in output else output["data"]["text/plain"]), "text")


def commands(group: Any, prefix: str) -> Iterator[str]:
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, f"{prefix} {name}")
            continue
        arguments = [each.metavar for each in command.params if each.param_type_name == "argument"]
        yield f"## {prefix} {name}"
        yield prose(command.help)
        yield fenced(" ".join([prefix, name, *arguments]), "sh")
        if rows := [f"| `{spelling(each)}` | {prose(each.help)} |" for each in command.params]:
            yield "\n".join(["| Argument or flag | Meaning |", "|---|---|", *rows])


def spelling(parameter: Any) -> str:
    flags = parameter.opts if parameter.param_type_name == "option" else []
    return " ".join(filter(None, [*flags, parameter.metavar]))


def prose(text: str) -> str:
    """Help is plain text, in which `*` and `|` mark nothing up."""
    return re.sub(r"([*|])", r"\\\1", escape(" ".join(text.split()), quote=False))
