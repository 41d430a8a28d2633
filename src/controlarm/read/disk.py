"""Reading whole files, with a clear refusal where that fails."""

import codecs
import math
import unicodedata
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from difflib import get_close_matches
from pathlib import Path

from controlarm.core.errors import InputError
from controlarm.read.limits import MAX_FILE_BYTES, check_bytes

# With every encoding to choose from, charset_normalizer misreads short Western headers.
_ENCODINGS = ["utf_8", "cp1252", "utf_16", "utf_16_le", "utf_16_be", "utf_32"]


def check_file(path: Path) -> None:
    """Refuse a file that is past the limit, without opening it. Other faults are for `read_bytes` to name."""
    with suppress(OSError):
        check_bytes(str(path), path.stat().st_size)


def read_bytes(path: Path) -> bytes:
    check_file(path)
    try:
        with path.open("rb") as file:
            content = file.read(path.stat().st_size or MAX_FILE_BYTES + 1)  # A pipe has no size.
    except FileNotFoundError:
        nearest = get_close_matches(path.name, [other.name for other in path.parent.glob("*")], n=1)
        hint = f'Did you mean "{path.with_name(nearest[0])}"?' if nearest else "Check the path."
        raise InputError(f"{path} does not exist. {hint}") from None
    except IsADirectoryError:
        raise InputError(f"{path} is a folder. Name the files in it, as in {path / '*.csv'}.") from None
    except OSError as error:
        raise InputError(f"{path} can't be read: {error.strerror}.") from None
    check_bytes(str(path), len(content))
    return content


@contextmanager
def damage(source: str, kind: str, remedy: str = "Save or download it again.") -> Iterator[None]:
    """One refusal for a broken file, on which parsers raise errors of every kind."""
    try:
        yield
    except (InputError, ImportError):  # A library that doesn't load is no fault of the file's.
        raise
    except Exception as error:
        cause = " ".join(f"{type(error).__name__}: {error}".split())[:200]
        raise InputError(f"{source} is damaged, or is not a readable {kind} ({cause}). {remedy}") from None


def bytes_to_text(content: bytes, source: str) -> str:
    """UTF-8, UTF-16 or Windows-1252 as text, with `\\n` for every line end. `source` names it in a refusal."""
    return decode(content, source)[0]


def decode(content: bytes, source: str, encoding: str | None = None) -> tuple[str, str]:
    """As `bytes_to_text`, or in the `encoding` that the user named; and the name of the encoding."""
    from charset_normalizer import from_bytes

    try:
        if encoding:
            text, name = content.decode(encoding), encoding
        else:  # Its own ranking suits prose: it takes a short table with "°C" in UTF-8 for Windows-1252.
            found = from_bytes(content, cp_isolation=_ENCODINGS, threshold=math.inf)
            best = min(
                found,
                key=lambda match: (
                    "\0" in str(match)[:100],
                    match.encoding not in _ENCODINGS[:2],
                    match.encoding != "utf_8",
                ),
            )
            text, name = str(best), best.encoding
    except LookupError:
        raise InputError(f'unknown encoding "{encoding}". Give --encoding a name such as utf-8 or cp1251.') from None
    except ValueError:
        text, name = "\0", ""
    if "\0" in text[:100] or (b"\n" in content and "\n" not in text):
        raise InputError(
            f"{source} is not {f'{encoding} text' if encoding else 'text, nor a format that controlarm reads'}. "
            "Save it in UTF-8, or for a data file name its encoding with --encoding."
        )
    text = text.replace("\0", "").lstrip("\ufeff").rstrip("\x1a")  # Loggers pad with NUL, and DOS ends with Ctrl-Z.
    return text.replace("\r\n", "\n").replace("\r", "\n"), codecs.lookup(name).name


def composed(name: str) -> str:
    """One spelling for an accented letter, which macOS stores as two characters."""
    return unicodedata.normalize("NFC", name)
