import subprocess
import sys
from pathlib import Path

from infra.readers import read

RULES = Path(__file__).parents[2] / "fixtures" / "documents" / "justified-rules-ko.pdf"
# Starts PDFium again with no folder of fonts to look in, as on a machine that has none.
WITHOUT_FONTS = """
import sys
from ctypes import POINTER, c_char
from pypdfium2 import raw
raw.FPDF_DestroyLibrary()
folders = (POINTER(c_char) * 1)()
raw.FPDF_InitLibraryWithConfig(raw.FPDF_LIBRARY_CONFIG(version=2, m_pUserFontPaths=folders))
from infra.readers import read
print(ascii(read("a.pdf", sys.stdin.buffer.read())))
"""


def test_a_pdf_reads_the_same_on_a_machine_with_no_fonts():
    data = RULES.read_bytes()
    there = subprocess.check_output([sys.executable, "-c", WITHOUT_FONTS], input=data)
    here = read("a.pdf", data)
    assert there.decode().strip() == ascii(here)
    assert "제1조(목적) 이 규정은" in here.sections[0].text
