"""One refusal for a publisher's file that isn't what its loader knows."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from controlarm.core.errors import InputError


@contextmanager
def reading(path: Path, name: str) -> Iterator[None]:
    """Parsers raise errors of every kind on a damaged file. `name` is the data set's."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(
            f"{path} is damaged, or is not the publisher's file ({cause}). Run `controlarm data fetch {name}`."
        ) from None
