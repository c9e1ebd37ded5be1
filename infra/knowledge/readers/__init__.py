"""Files of every supported format, as titled sections of Markdown."""

from infra.knowledge.readers.formats import VERSION, is_supported, read
from infra.knowledge.readers.process import Reader

__all__ = ["VERSION", "Reader", "is_supported", "read"]
