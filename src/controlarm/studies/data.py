"""The published data sets: which are here, and fetching one."""

import logging
from dataclasses import dataclass
from pathlib import Path

from controlarm.scenarios.real.cards import Card, shipped_card
from controlarm.scenarios.real.catalogue import dataset_paths, file_hash
from controlarm.scenarios.real.published import PUBLISHED

log = logging.getLogger("controlarm")


@dataclass(frozen=True)
class Holding:
    """A data set's card, and how many of its `files` are `present` in its `folder`."""

    card: Card
    folder: Path
    files: int
    present: int


def list_data() -> list[Holding]:
    found = {name: dataset_paths(name) for name in PUBLISHED}
    return [
        Holding(shipped_card(name), paths[0].parent, len(paths), sum(path.is_file() for path in paths))
        for name, paths in found.items()
    ]


def fetch_data(name: str, mirror: str | None = None) -> dict[Path, str]:
    """Download a data set, from `mirror` if given, and return each file's SHA-256. A failure changes nothing."""
    from rich import progress
    from rich.console import Console

    from controlarm.scenarios.real.fetch import fetch

    before = {path: file_hash(path) for path in dataset_paths(name) if path.is_file()}
    card = shipped_card(name)
    log.info("Origin: %s\nLicence: %s", card.origin, card.licence)
    console = Console(stderr=True)
    columns = progress.TextColumn("{task.description}"), progress.BarColumn(), progress.DownloadColumn()
    with progress.Progress(*columns, console=console, transient=True, disable=not console.is_interactive) as bar:
        task = bar.add_task(name, total=None)

        def watch(file: str, received: int, total: int) -> None:
            bar.update(task, description=file, completed=min(received, total or received), total=total or None)

        hashes = {path: file_hash(path) for path in fetch(name, mirror, watch)}
    if changed := [path.name for path, digest in hashes.items() if before.get(path, digest) != digest]:
        log.info("Changed since the last copy, so results may differ: %s.", ", ".join(changed))
    return hashes
