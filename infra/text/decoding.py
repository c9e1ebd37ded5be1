"""Bytes to text, however the file was saved.

Statistical detectors misread short files, so the encodings that our users meet are each tried, and
the reading with the fewest oddities wins. A detector gets only what none of them explains.
"""

import codecs
import re
import unicodedata
from functools import cache

from infra.text import clean

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8"),
)
_SAMPLE_BYTES = 65_536
# Below this many bytes outside ASCII, a detector's answer is a guess.
_DETECTABLE_BYTES = 40
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_UNUSUAL_BYTE = re.compile(rb"[^\t\n\r -~]")
_BROKEN = r"\x00+|[\x01-\x08\x0e-\x1a\x1c-\x1f\x7f-\x9f\ufffd]"


def decode(data: bytes, declared: str | None = None) -> str:
    """Clean text. `declared` is the charset that the file claims, believed if the bytes agree."""
    text = data.decode(_encoding_of(data, declared), errors="replace")
    return clean(text.replace("\ufeff", ""))


def looks_binary(text: str) -> bool:
    """Whether decoded text is really an image, an archive or a program."""
    sample = text[:_SAMPLE_BYTES]
    return len(re.findall(rf"{_BROKEN}|[\ue000-\uf8ff]", sample)) > 2 + len(sample) // 25


def _encoding_of(data: bytes, declared: str | None) -> str:
    for bom, encoding in _BOMS:
        if data.startswith(bom):
            return encoding
    is_utf8 = _fits(data, "utf-8")
    if is_utf8 and not _CONTROL_BYTE.search(data):
        return "iso2022_jp" if b"\x1b$B" in data and _fits(data, "iso2022_jp") else "utf-8"
    if declared and not is_utf8 and b"\0" not in data:
        claimed = _as_browsers_read(declared)
        if claimed and _fits(data, claimed):
            return claimed
    return _likeliest(data)


def _fits(data: bytes, encoding: str) -> bool:
    try:
        data.decode(encoding)
    except (UnicodeError, LookupError):
        return False
    return True


def _as_browsers_read(label: str) -> str | None:
    """Labels name a standard, but files hold Microsoft's superset of it."""
    try:
        name = codecs.lookup(label).name
    except (LookupError, ValueError):
        return None
    supersets = {"euc_kr": "cp949", "iso8859-1": "cp1252", "shift_jis": "cp932", "gb2312": "gbk"}
    return None if name.startswith("utf") else supersets.get(name, name)


def _likeliest(data: bytes) -> str:
    unusual = _UNUSUAL_BYTE.search(data)
    start = max(0, unusual.start() - 64) // 2 * 2 if unusual else 0
    sample = data[start : start + _SAMPLE_BYTES]
    oddities = {
        encoding: len(odd.findall(unicodedata.normalize("NFC", sample.decode(encoding, "replace"))))
        for encoding, odd in _oddities().items()
    }
    best = min(oddities, key=oddities.__getitem__)
    high_bytes = sum(byte > 127 for byte in sample)
    if high_bytes >= _DETECTABLE_BYTES and oddities[best] * 8 > high_bytes:
        from charset_normalizer import from_bytes

        if detected := from_bytes(data).best():
            return detected.encoding
    return best


@cache
def _oddities() -> dict[str, re.Pattern[str]]:
    """What real text seldom holds, for each encoding. A tie goes to the earlier one."""
    # The 2,350 syllables of KS X 1001 cover nearly all written Korean; misreadings scatter wider.
    everyday_hangul = bytes(
        byte for row in range(0xB0, 0xC9) for cell in range(0xA1, 0xFF) for byte in (row, cell)
    ).decode("cp949")
    familiar = rf"\t\n\r -~\xa0-\xff\u2010-\u26ff\u3000-\u303f\u3131-\u318e{everyday_hangul}"
    unfamiliar = rf"\x00+|[^{familiar}]"
    high, symbol = r"[^\x00-\x7f]", r"[\xa1-\xbf×÷€‚ƒ„†‡ˆ‰‹˜™›]"
    return {
        "utf-8": re.compile(_BROKEN),
        "cp949": re.compile(rf"{unfamiliar}|(?<=[A-Za-z])[가-힣](?=[A-Za-z])"),
        "cp1252": re.compile(
            rf"{_BROKEN}|[À-ÿ](?=[À-ÿ]{{2}})|[à-ÿ](?=[À-Þ])|[À-ÿ](?={symbol})"
            rf"|{symbol}(?={high})(?!\xa0)"
        ),
        "utf-16-le": re.compile(unfamiliar),
        "utf-16-be": re.compile(unfamiliar),
    }
