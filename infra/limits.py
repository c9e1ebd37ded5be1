"""The fixed limits that several parts share. Input past one is refused, never cut silently.

docs/reference.md lists every limit: these, those of a single module, and the settings.
"""

MEGABYTE = 1024 * 1024

# Characters. Slack itself stops at 40,000.
QUESTION_LENGTH = 40_000
# Tavily answers a longer query with HTTP 400.
QUERY_LENGTH = 400
CODE_LENGTH = 20_000
PASSAGE_LENGTH = 1_500
TERM_LENGTH = 100

CARDS_PER_TURN = 3
SEARCHES_PER_TURN = 2
TRIES_PER_TURN = 3

ATTACHMENTS_PER_MESSAGE = 10
ATTACHMENT_BYTES = 20 * MEGABYTE
FILES_PER_RUN = 10

DOCUMENT_BYTES = 50 * MEGABYTE
DOCUMENT_TEXT_LENGTH = 5_000_000
DOCUMENT_READ_SECONDS = 120

GLOSSARY_BYTES = 5 * MEGABYTE
GLOSSARY_TERMS = 20_000
