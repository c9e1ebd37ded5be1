import pytest

from infra.readers import read
from infra.readers.document import Section, Unreadable

PICTURE = "q 600 0 0 780 0 0 cm BI /W 1 /H 1 /BPC 8 /CS /G ID x EI Q"


def pdf(*pages, trailer="", entries=""):
    kids = " ".join(f"{3 + 2 * number} 0 R" for number in range(len(pages)))
    objects = ["<</Type/Catalog/Pages 2 0 R>>", f"<</Type/Pages/Count {len(pages)}/Kids[{kids}]>>"]
    for content in pages:
        objects += [
            f"<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents {len(objects) + 2} 0 R"
            f"{entries}"
            "/Resources<</Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>>>>>>>",
            f"<</Length {len(content)}>>\nstream\n{content}\nendstream",
        ]
    body = "".join(f"{number} 0 obj\n{text}\nendobj\n" for number, text in enumerate(objects, 1))
    return f"%PDF-1.4\n{body}trailer\n<</Root 1 0 R{trailer}>>\n%%EOF".encode()


def lines(*texts, x=72, y=700, size=10):
    return "".join(
        f"BT /F {size} Tf {x} {y - 12 * row} Td ({text}) Tj ET\n" for row, text in enumerate(texts)
    )


def texts(*pages):
    return [section.text for section in read("a.pdf", pdf(*pages)).sections]


def test_pages_are_sections_with_whole_sentences():
    body = lines(
        "All staff who work the full week get a con-", "tract for a term of full-", "time work."
    )
    document = read("a.pdf", pdf(lines("Handbook", y=730, size=20) + body, lines("The end.")))
    sentence = "All staff who work the full week get a contract for a term of full-time work."
    assert document.title == "Handbook"
    assert document.sections == [
        Section(("Page 1",), f"Handbook\n\n{sentence}", "page=1"),
        Section(("Page 2",), "The end.", "page=2"),
    ]


def test_two_columns_are_read_one_after_the_other():
    left = [f"the left column goes on in its line {number}" for number in range(5)]
    right = [f"the right column goes on in its line {number}" for number in range(5)]
    assert texts(lines(*left) + lines(*right, x=260)) == [f"{' '.join(left)}\n\n{' '.join(right)}"]


def test_a_borderless_table_keeps_its_columns_and_its_header_across_pages():
    first = lines("City", "Seoul", "Oslo") + lines("Rate", "", "120", x=200)
    first += lines("Note", "New", x=300)
    second = lines("Rome", "Lima") + lines("80", "60", x=200) + lines("Old", x=300)
    header = "| City | Rate | Note |\n| --- | --- | --- |\n"
    assert texts(first, second) == [
        f"{header}| Seoul |  | New |\n| Oslo | 120 |  |",
        f"{header}| Rome | 80 | Old |\n| Lima | 60 |  |",
    ]


def test_a_ruled_table_keeps_a_wrapped_cell_whole():
    rules = "".join(f"{x} {y} 100 30 re S\n" for x in (70, 170) for y in (682, 652))
    words = lines("Item") + lines("Rule", x=172)
    words += lines("Taxi", y=670) + lines("Only after", "ten", x=172, y=670)
    assert texts(rules + words) == ["| Item | Rule |\n| --- | --- |\n| Taxi | Only after ten |"]


def test_running_headers_and_page_numbers_are_dropped():
    pages = [lines("Acme", y=770) + lines(f"Body {n}") + lines(n, y=30) for n in "123"]
    assert texts(*pages) == ["Acme\n\nBody 1", "Body 2", "Body 3"]


def test_overprinted_and_turned_text_reads_normally():
    bold = lines("Fill all") + lines("Fill all", x=72.3)
    turned = "BT /F 10 Tf 0 1 -1 0 300 300 Tm (Wide table) Tj ET"
    assert texts(bold, turned) == ["Fill all", "Wide table"]


def test_a_scan_is_named_even_with_a_stamp():
    with pytest.raises(Unreadable, match="scanned"):
        read("a.pdf", pdf(f"{PICTURE}\n{lines('Scanned by Copier')}", PICTURE))


def test_a_partly_scanned_file_is_read_with_a_warning():
    document = read("a.pdf", pdf(lines("Cover letter"), PICTURE))
    assert document.warning.partition(";")[0] == "1 of 2 pages are scanned, with no text"


def test_a_cell_that_is_merged_downwards_stands_in_each_of_its_rows():
    cells = [(70, 682, 30), (170, 682, 30), (70, 622, 60), (170, 652, 30), (170, 622, 30)]
    rules = "".join(f"{x} {y} 100 {height} re S\n" for x, y, height in cells)
    words = lines("Grade") + lines("City", x=172) + lines("Senior", y=650)
    words += lines("Oslo", x=172, y=670) + lines("Lima", x=172, y=640)
    assert texts(rules + words)[0].endswith("| Senior | Oslo |\n| Senior | Lima |")


def test_three_columns_of_notes_are_no_table():
    notes = [
        [
            f"{who} report to the front desk",
            "and wait there until their host",
            "comes to fetch them.",
        ]
        for who in ("Guests", "Drivers", "Builders")
    ]
    [text] = texts("".join(lines(*note, x=40 + 180 * n) for n, note in enumerate(notes)))
    assert text == "\n\n".join(map(" ".join, notes))


def test_a_form_has_no_header():
    rules = "".join(f"{x} {y} 100 30 re S\n" for x in (70, 170) for y in (682, 652))
    words = lines("Number") + lines("F-2031-07", x=172) + lines("Owner", y=670)
    assert texts(rules + words + lines("Kim", x=172, y=670)) == ["Number | F-2031-07\nOwner | Kim"]


def test_boxes_that_are_drawn_keep_their_ticks():
    boxes = "72 699 9 9 re S 142 699 9 9 re S 142 699 m 151 708 l S 142 708 m 151 699 l S\n"
    assert texts(boxes + lines("Flood", x=85) + lines("Fire", x=155)) == ["☐ Flood | ☒ Fire"]


@pytest.mark.parametrize(
    "hiding",
    [
        lines("Paid to Kim today.") + "105 696 20 14 re f",
        lines("Paid to") + lines("today.", x=126) + "1 g " + lines("Kim", x=106),
    ],
    ids=["black box", "white text"],
)
def test_what_the_author_hid_is_marked_and_not_read(hiding):
    assert texts(hiding) == ["Paid to [not read: hidden text] today."]


def test_white_text_on_a_dark_ground_is_read():
    assert texts("60 690 200 30 re f 1 g " + lines("All still fill it")) == ["All still fill it"]


def test_a_link_keeps_its_address():
    link = "/Annots[<</Subtype/Link/Rect[92 698 131 710]/A<</S/URI/URI(https://a.example/f)>>>>]"
    [page] = read("a.pdf", pdf(lines("Use this form today."), entries=link)).sections
    assert page.text == "Use [this form](https://a.example/f) today."


def test_a_number_alone_on_its_line_stays_and_invisible_text_does_not():
    hidden = "BT 3 Tr /F 10 Tf 72 300 Td (Secret words) Tj ET"
    [text] = texts(lines("The limit in euros is") + lines("500", y=500) + hidden)
    assert text == "The limit in euros is\n\n500"


def test_an_encrypted_file_is_named():
    key = "ab" * 32
    lock = f"/ID[<00><00>]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O<{key}>/U<{key}>>>"
    with pytest.raises(Unreadable, match="encrypted"):
        read("a.pdf", pdf(lines("Secret"), trailer=lock))


def test_a_grid_that_only_arranges_the_page_is_read_a_panel_at_a_time():
    def panel(name):
        return [f"the {name} panel goes on in its line {number}" for number in range(6)]

    grid = "".join(f"60 {y} m 460 {y} l S " for y in (720, 620, 520))
    grid += "".join(f"{x} 520 m {x} 720 l S " for x in (60, 260, 460))
    left = lines(*panel("first")) + lines(*panel("second"), y=600)
    right = lines(*panel("third"), x=272) + lines(*panel("fourth"), x=272, y=600)
    [text] = texts(grid + left + right)
    names = ("first", "second", "third", "fourth")
    assert text.split("\n\n") == [" ".join(panel(name)) for name in names]


def test_panels_that_the_file_writes_in_turns_are_not_mixed():
    def panel(name):
        return [f"The {name} panel has its point {number}." for number in range(8)]

    page = lines(*panel("first")) + lines(*panel("fourth"), x=260, y=580)
    page += lines(*panel("second"), y=568) + lines(*panel("third"), x=260, y=712)
    [text] = texts(page)
    names = ("first", "second", "third", "fourth")
    assert text.split() == " ".join(line for name in names for line in panel(name)).split()


def test_a_paragraph_that_starts_beside_a_column_and_ends_below_it_stays_whole():
    left = [f"the left column goes on in its line {number}" for number in range(6)]
    left.append("and its last line is so wide that it runs on under the column beside it")
    right = [f"the right column goes on in its line {number}" for number in range(6)]
    [text] = texts(lines(*left[:3]) + lines(*left[3:], y=664, x=80) + lines(*right, x=260))
    assert " ".join(left[3:]) in " ".join(text.split())


@pytest.mark.parametrize("turn", ["", "0 1 -1 0 760 0 cm "])
@pytest.mark.parametrize(
    ("drawn", "text"),
    [
        ("0.2 w 70 703 m 130 703 l S", "~~Paid leave~~"),
        ("0.8 G 16 w 60 703 m 140 703 l S", "Paid leave"),
        ("40 703 m 300 703 l S 0.8 g 60 692 80 22 re f", "Paid leave"),
    ],
    ids=["struck", "on a thick line", "on a label over a line"],
)
def test_only_a_line_that_shows_strikes_text_out(turn, drawn, text):
    assert texts(f"{turn}q {drawn} Q {lines('Paid leave')}") == [text]


def test_a_header_whose_every_cell_wraps_is_one_row():
    page = lines("Dose", "taken (g)", "2", "4") + lines("Rust", "rate (mm)", "1.5", "0.9", x=200)
    [text] = texts(page + lines("Days", "", "10", "20", x=300))
    assert text.splitlines()[0] == "| Dose taken (g) | Rust rate (mm) | Days |"
