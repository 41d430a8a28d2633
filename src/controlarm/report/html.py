"""A report as one HTML file that needs no network and no script, or as a piece of a notebook."""

from functools import cache

from jinja2 import Environment, PackageLoader, StrictUndefined, Template
from markupsafe import Markup

from controlarm.core.record import Record
from controlarm.report.drawing.svg import panel_svg
from controlarm.report.outline import outline
from controlarm.report.reproduction import Reproduction
from controlarm.report.wording import tally, visible


def render_html(record: Record | Reproduction) -> str:
    return _template("page.html").render(document=outline(record), links=True)


def render_fragment(record: Record) -> str:
    """The report without its page. Every style is scoped to its own class, and it has no ids to clash."""
    return _template("report.html").render(document=outline(record), links=False)


@cache
def _template(name: str) -> Template:
    environment = Environment(
        loader=PackageLoader("controlarm.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: visible(value) if type(value) is str else value,
    )
    environment.filters.update(
        kind=lambda block: type(block).__name__, svg=lambda panel: Markup(panel_svg(panel)), tally=tally
    )
    return environment.get_template(name)
