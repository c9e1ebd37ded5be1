"""Word documents, with tracked changes accepted and reviewers' comments left out."""

from io import BytesIO

import mammoth

from infra.knowledge.readers.document import Document
from infra.knowledge.readers.markup import outline_of, parse
from infra.knowledge.readers.office import open_archive, stored_title

_STYLES = """
p[style-name='Title'] => p.title:fresh
p[style-name^='toc '] => !
p[style-name^='List Bullet'] => ul > li:fresh
p[style-name^='List Number'] => ol > li:fresh
p[style-name='Code'] => pre:separator('\\n')
p[style-name='Source Code'] => pre:separator('\\n')
p[style-name='HTML Preformatted'] => pre:separator('\\n')
"""


def read(data: bytes) -> Document:
    archive = open_archive(data)
    converted = mammoth.convert_to_html(
        BytesIO(data),
        style_map=_STYLES,
        include_embedded_style_map=False,
        convert_image=lambda image: [],
    )
    root = parse(converted.value)
    for link in list(root.iter("a")):
        # Bookmarks are no URL fragments, and a footnote's way back is no text.
        link.attrib.pop("id", None)
        if link.text == "↑":
            link.drop_tree()
    titles = root.find_class("title")
    title = titles[0].text_content() if titles else ""
    return outline_of(root).document(title, stored_title(archive))
