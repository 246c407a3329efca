"""Spells out the symbols that a terminal's encoding lacks, as chi for χ."""

import codecs
import io
import re
import sys
import unicodedata

_HANDLER = "lqcd_gan.spell"
_SYMBOLS = dict(zip("⟨⟩−–′·×⁄", "<>--'*x/", strict=True)) | {
    "±": "+-",
    "≤": "<=",
    "≥": ">=",
    "≈": "~",
    "≠": "!=",
    "→": "->",
    "√": "sqrt",
    "Λ": "Lambda",  # Unicode calls it Lamda
    "λ": "lambda",
}
_POWER = re.compile("[⁻⁰¹²³⁴-⁹]")


def spell_on_standard_streams() -> None:
    """From now on, printing cannot fail on a character."""
    codecs.register_error(_HANDLER, _spell)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors=_HANDLER)


def _spell(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeEncodeError)
    text, place = error.object, error.start
    starts_power = _POWER.match(text[place]) and not _POWER.match(text[place - 1 : place])
    return "^" * bool(starts_power) + _in_ascii(text[place]), place + 1


def _in_ascii(symbol: str) -> str:
    if symbol in _SYMBOLS:
        return _SYMBOLS[symbol]
    if greek := re.fullmatch(r"GREEK (SMALL|CAPITAL) LETTER (\w+)", unicodedata.name(symbol, "")):
        return greek[2].lower() if greek[1] == "SMALL" else greek[2].capitalize()
    if unicodedata.decomposition(symbol).startswith("<"):  # a power, an index or a fraction
        plain = "".join(map(_in_ascii, unicodedata.normalize("NFKC", symbol)))
        return f"({plain})" if "/" in plain else plain
    return symbol.encode("ascii", "backslashreplace").decode()
