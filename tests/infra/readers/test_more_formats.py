import base64
import json
import os
import struct
from datetime import date
from io import BytesIO
from itertools import product
from zipfile import ZipFile

import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw, ImageFont

from bot.cli import main
from infra.readers import Reader, fingerprint, ocr, read
from infra.readers.document import Section, Unreadable
from infra.readers.office import hangul_numbers
from tests.infra.readers.test_meanings import text_of

KOREAN_FONT = "/usr/share/fonts/truetype/nanum/NanumGothic.ttf"


def archive(files):
    buffer = BytesIO()
    with ZipFile(buffer, "w") as file:
        for name, content in files.items():
            file.writestr(name, content)
    return buffer.getvalue()


def test_hangul_keeps_text_after_a_tab_and_cells_under_their_headers():
    def paragraph(content):
        return f"<hp:p><hp:run>{content}</hp:run></hp:p>"

    def cell(text, row, column, height=1):
        return (
            f"<hp:tc><hp:subList>{paragraph(f'<hp:t>{text}</hp:t>')}</hp:subList>"
            f'<hp:cellAddr rowAddr="{row}" colAddr="{column}"/>'
            f'<hp:cellSpan rowSpan="{height}" colSpan="1"/></hp:tc>'
        )

    rows = [cell("부서", 0, 0) + cell("일수", 0, 1), cell("인사", 1, 0, 2) + cell("15", 1, 1)]
    table = "".join(f"<hp:tr>{row}</hp:tr>" for row in [*rows, cell("20", 2, 1)])
    space = "http://www.hancom.co.kr/hwpml/2011"
    files = {
        "mimetype": "application/hwp+zip",
        "Contents/header.xml": f'<hh:head xmlns:hh="{space}/head"/>',
        "Contents/section0.xml": f'<hs:sec xmlns:hs="{space}/section" xmlns:hp="{space}/paragraph">'
        + paragraph("<hp:t>제3조<hp:tab/>연차는 15일이다.</hp:t>")
        + paragraph(f'<hp:tbl rowCnt="3" colCnt="2">{table}</hp:tbl>')
        + "</hs:sec>",
    }
    text = "제3조 연차는 15일이다.\n\n| 부서 | 일수 |\n| --- | --- |\n| 인사 | 15 |\n| 인사 | 20 |"
    assert read("규정.hwpx", archive(files)).sections == [Section((), text)]
    with pytest.raises(Unreadable, match=r"not really a \.hwp file"):
        read("규정.hwp", b"HWP Document File V3.00")


# A level of the outline, or a list's id, and the text. The empty one is an article too.
ARTICLES = [(0, "목적"), (0, ""), (0, "연차"), (1, "15일이다."), (1, "이월한다."), (0, "부칙")]


def test_hangul_numbers_its_articles_and_says_where_it_cannot():
    def hwpx(paragraphs):
        space = "http://www.hancom.co.kr/hwpml/2011"
        heads = {1: [("DIGIT", "제^1조"), ("CIRCLED_DIGIT", "^2")], 2: [("HANGUL_SYLLABLE", "^1.")]}
        heads[3] = heads[2]
        header = "".join(
            f'<numbering id="{id}" start="{int(id == 3)}">'
            + "".join(f'<paraHead start="1" numFormat="{s}">{p}</paraHead>' for s, p in levels)
            + "</numbering>"
            for id, levels in heads.items()
        )
        for id in 0, 1:
            header += f'<paraPr id="{id}"><heading type="OUTLINE" level="{id}"/></paraPr>'
        for id in 2, 3:
            header += f'<paraPr id="{id}"><heading type="NUMBER" idRef="{id}"/></paraPr>'
        body = '<p paraPrIDRef="9"><run><secPr outlineShapeIDRef="1"/></run></p>' + "".join(
            f'<p paraPrIDRef="{shape}"><run><t>{text}</t></run></p>' for shape, text in paragraphs
        )
        files = {
            "mimetype": "application/hwp+zip",
            "Contents/header.xml": f'<head xmlns="{space}/head">{header}</head>',
            "Contents/section0.xml": f'<sec xmlns="{space}/paragraph">{body}</sec>',
        }
        return read("규정.hwpx", archive(files))

    rules = hwpx([*ARTICLES, (2, "공포"), (2, "시행")])
    assert rules.warning is None
    assert [(section.path, section.text) for section in rules.sections] == [
        ((), "제1조 목적"),
        (("제3조 연차",), "① 15일이다."),
        (("제3조 연차",), "② 이월한다."),
        (("제4조 부칙",), "가. 공포\n\n나. 시행"),
    ]
    resumed = hwpx([(2, "하나"), (3, "둘"), (2, "셋")])
    assert resumed.sections[0].text == "가. 하나\n\n가. 둘\n\n셋"
    assert "numbers" in resumed.warning
    assert hwpx([(3, "하나"), (2, "둘")]).sections[0].text == "가. 하나\n\n둘"


def test_the_binary_format_gives_the_same_numbers():
    def record(tag, data):
        return struct.pack("<I", tag | len(data) << 20) + data

    def level(style, pattern):
        return struct.pack("<I8xH", style << 5, len(pattern)) + pattern.encode("utf-16-le")

    header = record(23, level(0, "제^1조") + level(1, "^2") + level(0, "") * 5 + bytes(2))
    for depth in 0, 1:
        header += record(25, struct.pack("<I28x", 1 << 23 | depth << 25))
    section = record(71, b"dces" + struct.pack("<14xH", 1))
    for shape, text in ARTICLES:
        section += record(66, struct.pack("<8xH", shape)) + record(67, text.encode("utf-16-le"))

    numberings, paragraphs = hangul_numbers.in_hwp(header, [section])

    labels = hangul_numbers.labels(numberings, paragraphs)
    assert [*labels] == ["제1조", "제2조", "제3조", "①", "②", "제4조"]
    assert [(each.shape, each.text) for each in paragraphs] == ARTICLES


def test_a_book_is_read_in_the_order_of_its_spine():
    files = {
        "META-INF/container.xml": '<container><rootfile full-path="book/a.opf"/></container>',
        "book/a.opf": '<package><title>R&amp;D</title><item id="1" href="z%20z.xhtml"/>'
        '<item id="2" href="a.xhtml"/><itemref idref="1"/><itemref idref="2"/></package>',
        "book/a.css": ".old {text-decoration: line-through}",
        "book/z z.xhtml": '<h2 id="x">One</h2><p>It is <span class="old">20</span> 25.</p>',
        "book/a.xhtml": "<h2>Two</h2><p>The end.</p>",
    }
    book = read("a.epub", archive(files))
    assert book.title == "R&D"
    assert book.sections == [Section(("One",), "It is ~~20~~ 25."), Section(("Two",), "The end.")]


def test_korean_mail_keeps_rare_syllables_and_names_its_attachments():
    subject, body = (
        base64.b64encode(t.encode("cp949")).decode() for t in ("똠양꿍 회식", "똠양꿍 2인분")
    )
    mail = (
        f"From: a@b.example\nSubject: =?ks_c_5601-1987?B?{subject}?=\n"
        "Date: Fri, 1 Mar 2024 09:00:00 +0900\nContent-Type: multipart/mixed; boundary=x\n\n"
        f"--x\nContent-Type: text/plain; charset=euc-kr\n"
        f"Content-Transfer-Encoding: base64\n\n{body}\n"
        "--x\nContent-Disposition: attachment; filename=menu.pdf\n\n%PDF\n--x--\n"
    )
    document = read("a.eml", mail.encode())
    assert (document.title, document.date) == ("똠양꿍 회식", date(2024, 3, 1))
    assert document.sections[1].text == "똠양꿍 2인분"
    assert document.warning.endswith("menu.pdf")
    assert document.author == "a@b.example"


@pytest.mark.parametrize("content", ["<table><tr><td>A<td>B<tr><td>1<td>2</table>", "A\tB\n1\t2"])
def test_an_export_that_is_only_named_xls_is_read(content):
    assert read("a.xls", content.encode()).sections[0].text == "| A | B |\n| --- | --- |\n| 1 | 2 |"


def picture(format, font=None, text="Parking costs 35 euros a month.", **options):
    page = Image.new("RGB", (1000, 160), "white")
    ImageDraw.Draw(page).text((40, 50), text, "black", font or ImageFont.load_default(40))
    buffer = BytesIO()
    page.save(buffer, format, **options)
    return buffer.getvalue()


@pytest.fixture
def tesseract():
    if ocr.languages() != "eng+kor" or not os.path.exists(KOREAN_FONT):  # noqa: PTH110
        stop = pytest.fail if os.environ.get("REQUIRE_OCR") == "1" else pytest.skip
        stop("Needs tesseract with Korean, and the Nanum fonts.")


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("stamped-agreement.pdf", "a deposit of 740 euros"),
        ("upside-down.pdf", "a deposit of 740 euros"),
        ("two-columns.png", "are paid a monthly allowance of 40 euros"),
        ("office-notice.png", "회의실 물품은 쓴 뒤에"),
    ],
)
def test_a_scan_is_read_under_a_stamp_turned_in_columns_and_in_korean(tesseract, name, expected):
    assert expected in text_of(name)


async def test_scans_and_pictures_are_read_and_their_citations_say_how(tesseract):
    korean = "주차 요금은 한 달에 35000원입니다."
    async with Reader() as reader:
        scan = await reader.read("a.pdf", picture("PDF", resolution=200))
        photo = await reader.read(
            "a.png", picture("PNG", ImageFont.truetype(KOREAN_FONT, 40), korean)
        )
        with pytest.raises(Unreadable, match="holds no text"):
            await reader.read("blank.jpg", picture("JPEG", text=""))
    assert scan.sections == [
        Section(("Page 1 (OCR)",), "Parking costs 35 euros a month.", "page=1")
    ]
    assert photo.sections == [Section(("Picture (OCR)",), korean)]


def test_a_scanned_grid_keeps_its_lone_digits_and_unread_ink_is_marked(tesseract):
    rows = [("Harbour", "Berths", "Cranes"), ("Eastfold", "7", "3"), ("Westmere", "9", "4")]
    page = Image.new("RGB", (1000, 700), "white")
    pen, font = ImageDraw.Draw(page), ImageFont.load_default(36)
    for (y, row), x in product(enumerate(rows), range(3)):
        corner = 50 + 300 * x, 50 + 70 * y
        pen.rectangle([corner, (corner[0] + 300, corner[1] + 70)], outline="black", width=2)
        pen.text((corner[0] + 8, corner[1] + 14), row[x], "black", font)

    def reading():
        page.save(buffer := BytesIO(), "PNG")
        return read("a.png", buffer.getvalue())

    assert "| Eastfold | 7 | 3 |\n| Westmere | 9 | 4 |" in reading().sections[0].text
    assert reading().warning is None
    pen.ellipse((300, 400, 700, 650), "black")
    assert "part of the picture" in reading().warning


def test_without_tesseract_the_reason_says_how_to_get_it(monkeypatch):
    monkeypatch.setattr(ocr, "languages", lambda: "eng")
    installed = fingerprint()
    monkeypatch.setattr(ocr, "languages", lambda: "")
    assert fingerprint() != installed
    for name in ("a.pdf", "a.png"):
        with pytest.raises(Unreadable, match="apt install tesseract-ocr"):
            read(name, picture(name[2:]))


def test_vouch_read_shows_passages_warnings_and_reasons(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DATABASE_URL", "not even valid")
    (tmp_path / "leave.md").write_text(
        "# Leave\n\nUpdated: 1 May 2024\n\n## Days\n\n1\ufffd days", "utf-8"
    )
    (tmp_path / "a.pdf").write_bytes(b"%PDF")
    result = CliRunner().invoke(main, ["read", "leave.md", "a.pdf", "--json"])
    good, bad = map(json.loads, result.stdout.splitlines())
    assert result.exit_code == 1
    assert (good["source"], good["title"], good["date"]) == ("leave.md", "Leave", "2024-05-01")
    assert good["passages"][-1] == {"place": "Days", "text": "## Days\n\n1\ufffd days"}
    assert (bad["passages"], bad["warning"]) == ([], "damaged, or not really a .pdf file")
    shown = CliRunner().invoke(main, ["read", "leave.md"])
    assert shown.exit_code == 0
    assert "Warning: has characters that cannot be read" in shown.stdout
    assert "2. Days\n   ## Days" in shown.stdout
