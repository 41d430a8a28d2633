"""Any text as LaTeX that plain pdflatex sets literally."""

import re
import unicodedata

from controlarm.report.wording import one_line

_ESCAPES = str.maketrans(
    {
        **{mark: f"\\{mark}" for mark in "&%$#_{}"},
        # After a line break, a bracket or a star would be read as the break's argument.
        **{mark: f"{{{mark}}}" for mark in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        '"': r"\textquotedbl{}",
        "`": r"\textasciigrave{}",
        "−": "$-$",
        "→": r"$\rightarrow$",
        "±": r"$\pm$",
        "†": r"$^\dagger$",
        "✓": r"$\surd$",
        "✕": r"$\times$",
        "×": r"$\times$",
        "²": r"\textsuperscript{2}",
    }
)
_LIGATURE = re.compile(r"([-,']|\\text(?:less|greater)\{\})(?=\1)")
_NEGATIVE = re.compile(r"(?<=[ (])-(?=\d\.\d{3}\b)")
_LONG_WORD = re.compile(r"\S{26,}")
_PIECE = re.compile(r".{2,13}?[-_/.,=]|.{1,4}")

# What the T1 encoding has, beyond ASCII.
_LATIN = frozenset(map(chr, range(0xA0, 0x17F))).union("–—‘’“”…").difference("ĦħĸĿŀŉŦŧ")
_IN_OT1 = frozenset(filter(str.isalpha, _LATIN)).difference("ªºÐðÞþĐđĄąĘęĮįŲųŊŋ").union("–—‘’“”…")
_GREEK = "αβγδεζηθικλμνξπρστυφχψωΓΔΘΛΞΠΣΦΨΩ"


def tex(text: str) -> str:
    """Prose. A long word may break anywhere, so that a path or a hash stays on the page."""
    return _literal(_NEGATIVE.sub("−", unicodedata.normalize("NFC", one_line(text))))


def tex_anywhere(text: str) -> str:
    """Prose for someone else's document, which may have neither our declarations nor the T1 encoding."""
    escaped = tex(text).replace(r"\textquotedbl{}", r"\texttt{\char34}")
    return "".join(letter if letter.isascii() or letter in _IN_OT1 else _inline(letter) for letter in escaped)


def tex_code(line: str) -> str:
    """A line of code, with its spaces and straight quotes."""
    return _literal(one_line(line.expandtabs(4))).replace(" ", "\\ ").replace("'", r"\textquotesingle{}")


def unprintable(source: str) -> list[str]:
    """The characters of `source` that pdflatex has no glyph for."""
    return [letter for letter in _beyond_latin(source) if letter not in _GREEK]


def declarations(source: str) -> list[str]:
    """Preamble lines that let pdflatex set `source`. The source keeps its characters, for an engine that has them."""
    return [
        rf"\DeclareUnicodeCharacter{{{ord(letter):04X}}}{{{_stand_in(letter)}}}" for letter in _beyond_latin(source)
    ]


def _inline(letter: str) -> str:
    return _stand_in(letter) if letter in _GREEK else f"{{[}}U+{ord(letter):04X}{{]}}"


def _stand_in(letter: str) -> str:
    if letter not in _GREEK:
        return rf"\codepoint{{{ord(letter):04X}}}"
    name = unicodedata.name(letter).split()[-1].replace("LAMDA", "LAMBDA")
    return rf"\ensuremath{{\{name.title() if letter.isupper() else name.lower()}}}"


def _beyond_latin(source: str) -> list[str]:
    return sorted(letter for letter in set(source) - _LATIN if not letter.isascii())


def _literal(text: str) -> str:
    broken = _LONG_WORD.sub(lambda word: "\0".join(_PIECE.findall(word[0])), text)
    return _LIGATURE.sub(r"\g<0>\\kern0pt{}", broken.translate(_ESCAPES)).replace("\0", r"\allowbreak{}")
