"""Choosing a reader for a file whose source gives its media type."""

from infra.readers.formats import is_supported

_OFFICE = "application/vnd.openxmlformats-officedocument"
_SUFFIXES = {
    "text/html": ".html",
    "application/xhtml+xml": ".html",
    "application/vnd.slack-docs": ".html",
    "text/markdown": ".md",
    "text/csv": ".csv",
    "text/tab-separated-values": ".tsv",
    "application/pdf": ".pdf",
    f"{_OFFICE}.wordprocessingml.document": ".docx",
    f"{_OFFICE}.spreadsheetml.sheet": ".xlsx",
    f"{_OFFICE}.presentationml.presentation": ".pptx",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.oasis.opendocument.presentation": ".odp",
    "application/epub+zip": ".epub",
}
# Servers give these to other formats too, such as Excel's to CSV, so a known extension wins.
_LOOSE_SUFFIXES = {
    "text/plain": ".txt",
    "application/msword": ".doc",
    "application/vnd.ms-excel": ".xls",
    "application/vnd.ms-powerpoint": ".ppt",
    "application/x-hwp": ".hwp",
    "application/hwp+zip": ".hwpx",
    "image/png": ".png",
    "image/jpeg": ".jpg",
    "application/rtf": ".rtf",
    "message/rfc822": ".eml",
}


def filename_for(name: str, media_type: str) -> str:
    """Servers call Markdown plain text and a spreadsheet bytes, so a specific type alone wins."""
    loose = "" if is_supported(name) else _LOOSE_SUFFIXES.get(media_type, "")
    suffix = _SUFFIXES.get(media_type, loose)
    return name if name.lower().endswith(suffix) else name + suffix
