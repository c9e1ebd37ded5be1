"""Files of every supported format, as titled sections of Markdown."""

from infra.readers import ocr
from infra.readers.formats import VERSION, is_supported, read
from infra.readers.process import Reader

__all__ = ["VERSION", "Reader", "fingerprint", "is_supported", "read"]


def fingerprint() -> str:
    """Changes when the same file might read otherwise, as it does once tesseract is installed."""
    return f"{VERSION} {ocr.languages()}"
