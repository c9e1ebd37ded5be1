from datetime import date, time
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

import docx
import openpyxl
import pptx
import pytest
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls, qn
from openpyxl.cell.rich_text import CellRichText, TextBlock
from openpyxl.cell.text import InlineFont
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from infra.readers import office, read
from infra.readers.document import Section, Unreadable
from infra.readers.office import excel_values
from infra.readers.outline import HIDDEN

ROWS = [("Name", "Days"), ("Kim", "15")]
TABLE = "| Name | Days |\n| --- | --- |\n| Kim | 15 |"


def saved(file):
    buffer = BytesIO()
    file.save(buffer)
    return buffer.getvalue()


def fill(table):
    for top, row in enumerate(ROWS):
        for left, text in enumerate(row):
            table.cell(top, left).text = text


def test_word_keeps_headings_lists_and_tables_but_not_comments():
    file = docx.Document()
    file.add_heading("Handbook", 0)
    file.add_heading("연차", 1)
    file.add_comment(file.add_paragraph("Ask first.").runs, "Is this still true?")
    file.add_paragraph("Plan", style="List Bullet")
    fill(file.add_table(2, 2))
    document = read("a.DOCX", saved(file))
    assert document.title == "Handbook"
    assert document.sections[-1] == Section(("연차",), f"Ask first.\n\n- Plan\n\n{TABLE}")


@pytest.mark.parametrize(
    ("runs", "expected"),
    [
        ("<w:t>2</w:t><w:noBreakHyphen/><w:t>3 days</w:t>", "2-3 days"),
        ('<w:sym w:font="Wingdings" w:char="F0FE"/><w:t>Teeth</w:t>', "☑Teeth"),
        ('<w:sym w:font="Webdings" w:char="F021"/><w:t>Eyes</w:t>', "\ufffdEyes"),
        (
            '<w:fldChar w:fldCharType="begin"><w:ffData><w:checkBox><w:default w:val="1"/>'
            '<w:checked w:val="0"/></w:checkBox></w:ffData></w:fldChar>'
            '<w:fldChar w:fldCharType="end"/><w:t>Eyes</w:t>',
            "☐Eyes",
        ),
        (
            '<w:t>Shown</w:t></w:r><w:r><w:rPr><w:rStyle w:val="Aside"/></w:rPr><w:t>!</w:t>',
            "Shown",
        ),
        ('<w:rPr><w:rStyle w:val="Emphasis"/></w:rPr><w:t>Italic</w:t>', "Italic"),
    ],
)
def test_word_reads_signs_ticks_and_hiding_styles(runs, expected):
    file = docx.Document()
    file.styles.add_style("Aside", docx.enum.style.WD_STYLE_TYPE.CHARACTER).font.hidden = True
    file.add_paragraph()._p.extend(parse_xml(f"<w:p {nsdecls('w')}><w:r>{runs}</w:r></w:p>"))
    assert read("a.docx", saved(file)).sections[0].text == expected


@pytest.mark.parametrize(
    ("style", "label", "expected"),
    [
        ("decimal", "제%1조", "제2조"),
        ("ganada", "%1.", "나."),
        ("decimalEnclosedCircle", "%1", "②"),
    ],
)
def test_word_numbers_lists_as_korean_rules_do(style, label, expected):
    file = docx.Document()
    for level in file.part.numbering_part.element.iter(qn("w:lvl")):
        level.find(qn("w:numFmt")).set(qn("w:val"), style)
        level.find(qn("w:lvlText")).set(qn("w:val"), label)
    for text in ("목적", "정의"):
        file.add_paragraph(text, style="List Number")
    assert read("a.docx", saved(file)).sections[0].text.endswith(f"\n{expected} 정의")


def test_word_reads_its_page_header_and_author_but_not_what_has_its_grounds_colour():
    file = docx.Document()
    file.core_properties.author = "Kim"
    file.sections[0].header.paragraphs[0].text = "SUPERSEDED\tPage 1 of 2"
    paragraph = file.add_paragraph("Pay ")
    paragraph.add_run("Lee").font.color.rgb = docx.shared.RGBColor(255, 255, 255)
    paragraph.add_run(" and ")
    paragraph.add_run("Park").font.highlight_color = docx.enum.text.WD_COLOR_INDEX.BLACK
    document = read("a.docx", saved(file))
    assert document.author == "Kim"
    assert document.sections[0].text == (
        f"Page header or footer: SUPERSEDED\n\nPay {HIDDEN} and {HIDDEN}"
    )


def test_excel_reads_what_a_filter_hides_but_not_what_a_person_hid():
    book = openpyxl.Workbook()
    sheet = book.active
    for row in [*ROWS, ("Lee", 3), ("Park", 9)]:
        sheet.append(row)
    sheet["C1"], sheet["C2"], sheet["B3"] = "Pay", 900, "=B2*2"
    sheet["A3"].font = openpyxl.styles.Font(color="FFFFFF")
    sheet.auto_filter.ref = "A1:B3"
    sheet.auto_filter.add_filter_column(0, ["Lee"])
    for line in sheet.row_dimensions[2], sheet.row_dimensions[4], sheet.column_dimensions["C"]:
        line.hidden = True
    [section] = read("a.xlsx", saved(book)).sections
    assert section.text == f"{TABLE}\n| {HIDDEN} | [not read: formula with no saved result] |"


def test_excel_formats_each_value_of_a_long_sheet(monkeypatch):
    monkeypatch.setattr(excel_values, "_BATCH", 130)
    book = openpyxl.Workbook()
    for number in range(1, 301):
        book.active.cell(number, 1, number / 100).number_format = "0%"
    assert read("a.xlsx", saved(book)).sections[0].text.split() == [f"{n}%" for n in range(1, 301)]


def test_excel_marks_the_struck_and_raised_parts_of_a_cell():
    book = openpyxl.Workbook()
    old, mark = InlineFont(strike=True), InlineFont(vertAlign="superscript")
    book.active["A1"] = CellRichText(TextBlock(old, "$400"), ", $500", TextBlock(mark, "1"))
    assert read("a.xlsx", saved(book)).sections[0].text == "~~$400~~, $500^1"


def test_a_gap_in_a_chart_does_not_move_its_values():
    deck = pptx.Presentation()
    data = CategoryChartData()
    data.categories = ["May", "June"]
    data.add_series("Hires", [None, 4])
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    shapes.add_chart(XL_CHART_TYPE.COLUMN_CLUSTERED, 0, 0, 100, 100, data)
    assert read("a.pptx", saved(deck)).sections[0].text.endswith("| May |  |\n| June | 4 |")


def test_excel_reads_visible_sheets_under_their_headers():
    book = openpyxl.Workbook()
    sheet = book.create_sheet("Q1")
    for row in [("Leave",), (), ("Team", "Name"), ("IT", "Kim"), (None, "Lee")]:
        sheet.append(row)
    sheet.merge_cells("A4:A5")
    hidden = book.create_sheet("Salaries")
    hidden.append(["secret"])
    hidden.sheet_state = "hidden"
    text = "Leave\n\n| Team | Name |\n| --- | --- |\n| IT | Kim |\n| IT | Lee |"
    assert read("a.xlsx", saved(book)).sections == [Section(("Sheet Q1",), text)]


@pytest.mark.parametrize(
    ("value", "number_format", "shown"),
    [
        (0.125, "0.0%", "12.5%"),
        (0.1 + 0.2, "General", "0.3"),
        (1234.5, '"$"#,##0.00', "$1,234.50"),
        (-50000, "[$₩-412]#,##0", "-₩50,000"),
        (50000, '#,##0"원"', "50,000원"),
        (501, "00000", "00501"),
        (date(2024, 3, 1), "d/m/yy", "2024-03-01"),
        (time(9, 30), "h:mm", "09:30"),
        (True, "General", "TRUE"),
    ],
)
def test_excel_values_read_as_the_cell_shows_them(value, number_format, shown):
    book = openpyxl.Workbook()
    book.active.cell(1, 1, value).number_format = number_format
    assert read("a.xlsx", saved(book)).sections[0].text == shown


def test_powerpoint_keeps_tables_charts_and_notes_of_visible_slides():
    deck = pptx.Presentation()
    slide, hidden = (deck.slides.add_slide(deck.slide_layouts[5]) for _ in range(2))
    slide.shapes.title.text = "Plan"
    data = CategoryChartData()
    data.categories = ["May"]
    data.add_series("Hires", [4])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 900, 100, 100, data)
    fill(slide.shapes.add_table(2, 2, 0, 0, 100, 100).table)
    slide.notes_slide.notes_text_frame.text = "Say thanks."
    hidden.shapes.title.text = "Cut"
    hidden.element.set("show", "0")
    text = f"{TABLE}\n\n| Category | Hires |\n| --- | --- |\n| May | 4 |\n\nNotes: Say thanks."
    assert read("a.pptx", saved(deck)).sections == [Section(("Slide 1: Plan",), text)]


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pptx"])
def test_encrypted_cut_and_inflated_files_are_named(name, monkeypatch):
    with pytest.raises(Unreadable, match="encrypted; save a copy"):
        read(name, b"\xd0\xcf\x11\xe0" + "EncryptedPackage".encode("utf-16-le"))
    with pytest.raises(Unreadable, match="damaged"):
        read(name, saved(openpyxl.Workbook())[:900])
    monkeypatch.setattr(office, "UNPACKED_BYTES", 1_000_000)
    bomb = BytesIO()
    with ZipFile(bomb, "w", ZIP_DEFLATED) as archive:
        archive.writestr("word/document.xml", bytes(2_000_000))
    with pytest.raises(Unreadable, match="unpacks to more than"):
        read(name, bomb.getvalue())
