"""`controlarm data list` and `controlarm data fetch`."""

from typing import Annotated

import typer

from controlarm.cli.options import flag

app = typer.Typer(help="List and download the real data sets.", no_args_is_help=True, rich_markup_mode=None)


@app.command("list")
def list_() -> None:
    """Show the data sets, their licences, and which are here."""
    from controlarm.studies.data import list_data

    for held in list_data():
        card = held.card
        lacking = f"{held.present} of {held.files} files" if held.present else "absent"
        state = (
            f"present in {held.folder}"
            if held.present == held.files
            else f"{lacking}; run: controlarm data fetch {card.name}"
        )
        print(f"{card.name}: {card.description}\n  Licence: {card.licence}\n  Status:  {state}")


@app.command()
def fetch(
    name: Annotated[str, typer.Argument(metavar="NAME", help="A name from `controlarm data list`.")],
    mirror: Annotated[
        str | None, flag("--from", "URL", "A folder with the same files, in place of the publisher.")
    ] = None,
) -> None:
    """Download a data set from its publisher, and print each file's SHA-256."""
    from controlarm.studies.data import fetch_data

    for path, digest in fetch_data(name, mirror).items():
        print(f"{digest}  {path}")
