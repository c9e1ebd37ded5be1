"""The fixed bounds that people meet, worded for the reference. The figures come from the code."""

from bot.cli import running
from bot.jobs import rehearsals
from bot.listeners.events import messages
from bot.slack import directory, files
from bot.turns import attempt
from bot.turns.evidence import reading
from bot.views.kit import blocks
from graphs.state import memory
from graphs.steps import outcomes
from infra import limits
from infra.config import environment
from infra.conversations.statistics import insights
from infra.glossary import merging
from infra.knowledge.search import evaluation
from infra.knowledge.sources.connectors import api
from infra.knowledge.sources.web import client, crawl
from infra.llm import models
from infra.readers import ocr, office, process
from infra.tools import links, websearch
from infra.tools.mcp import connection, results, spec

REFUSED = "Refused, with the reason"
LEFT_OUT = "The file is left out, and named"
OLDEST_LEFT = "The oldest are left out, and named"
SKIPPED = "Skipped, and named in the report"

# What is bounded, the bound, its unit, and what happens past it.
LIMITS = [
    ("Length of a question", limits.QUESTION_LENGTH, "characters", REFUSED),
    (
        "Length of an answer typed in a dialog",
        blocks.TEXT_LENGTH,
        "characters",
        "Slack takes no more",
    ),
    ("Length of a web search's query", limits.QUERY_LENGTH, "characters", REFUSED),
    ("Length of a program", limits.CODE_LENGTH, "characters", REFUSED),
    ("Length of a topic, an alias or a word to look up", limits.TERM_LENGTH, "characters", REFUSED),
    ("Length of a tool's arguments, as JSON", limits.ARGUMENTS_LENGTH, "characters", REFUSED),
    ("Tool calls without a card for one question", limits.CALLS_WITHOUT_CARD_PER_TURN, "", REFUSED),
    ("Tools of one MCP server", connection.TOOLS_PER_SERVER, "", "The server is not used"),
    ("Length of an MCP tool's schema", spec.SCHEMA_LENGTH, "characters", "The tool is left out"),
    ("Length of its description", spec.DESCRIPTION_LENGTH, "characters", "Cut, visibly"),
    ("Length of its result", results.STORED_LENGTH, "characters", "Cut, visibly"),
    ("Length of a pasted link's page", links.PAGE_LENGTH, "characters", "Cut, visibly"),
    ("Calls on one card", limits.CALLS_PER_CARD, "", "The rest get the next card"),
    ("Calls for one question", limits.CALLS_PER_TURN, "", REFUSED),
    ("Cards for one question", limits.CARDS_PER_TURN, "", "The model can ask for no more"),
    ("Lookups in the documents for one question", limits.LOOKUPS_PER_TURN, "", "No more are made"),
    ("Web searches for one question", limits.SEARCHES_PER_TURN, "", "No more are asked"),
    ("Tries at one answer or program", limits.TRIES_PER_TURN, "", "The reply says what was tried"),
    ("Attachments in one message", limits.ATTACHMENTS_PER_MESSAGE, "", LEFT_OUT),
    ("Size of an attachment", limits.ATTACHMENT_BYTES, "MB", LEFT_OUT),
    ("Size of one message's attachments", limits.MESSAGE_ATTACHMENT_BYTES, "MB", LEFT_OUT),
    ("Time to download an attachment", files.TRANSFER_SECONDS, "seconds", LEFT_OUT),
    ("Time to read one", reading.TOTAL_SECONDS, "seconds", LEFT_OUT),
    ("Text of a thread's attachments", limits.ATTACHMENT_TEXT_LENGTH, "characters", OLDEST_LEFT),
    ("Size of a thread's pictures", limits.PICTURE_BYTES, "MB", OLDEST_LEFT),
    ("Messages read of a thread", limits.THREAD_MESSAGES, "", "The first and the latest are read"),
    ("Length of one of them", limits.THREAD_MESSAGE_LENGTH, "characters", "Cut, visibly"),
    ("Questions of a workflow in an hour", limits.WORKFLOW_QUESTIONS_PER_HOUR, "", REFUSED),
    ("Files given to one program", limits.FILES_FOR_A_PROGRAM, "", "The latest, as its card names"),
    ("Files returned by one program", limits.FILES_PER_RUN, "", "The rest are named, not posted"),
    ("A program's output in a reply", outcomes.SHOWN_LENGTH, "characters", "Cut, visibly"),
    ("What a new direct message recalls", limits.RECENT_MINUTES, "minutes", "It starts afresh"),
    ("Source text in one prompt, by default", limits.CONTEXT_TOKENS, "tokens", "The best is given"),
    ("A thread's memory", memory.MEMORY_BYTES, "bytes", "The oldest messages are forgotten"),
    ("Results that it keeps", memory.RESULTS_BYTES, "bytes", "The oldest are forgotten"),
    ("A channel's instructions", limits.INSTRUCTIONS_LENGTH, "characters", REFUSED),
    ("Messages in a rehearsal", rehearsals.MOST_MESSAGES, "", "The latest are replayed"),
    ("Pages from one web search", websearch.PAGES, "", "No more are fetched"),
    ("Time for one web search", websearch.TIMEOUT_SECONDS, "seconds", "An error with Retry"),
    ("Tries at one model call", models.TRIES, "", "An error with Retry"),
    ("Crashes or outages in one turn", attempt.ATTEMPTS, "", "An error with Retry"),
    ("Time to edit in a forgotten mention", messages.EDIT_WINDOW_SECONDS, "hours", "Ignored"),
    ("Age of facts on a person or channel", directory.CACHE_SECONDS, "seconds", "Asked again"),
    ("Size of a document", limits.DOCUMENT_BYTES, "MB", SKIPPED),
    ("Size of an Office file, unpacked", office.UNPACKED_BYTES, "MB", SKIPPED),
    ("Text in a document", limits.DOCUMENT_TEXT_LENGTH, "characters", SKIPPED),
    ("Time to read a document", limits.DOCUMENT_READ_SECONDS, "seconds", SKIPPED),
    ("Scanned pages in a file", ocr.MAX_PAGES, "pages", SKIPPED),
    ("Memory to read a document", process.MEMORY_BYTES, "MB", SKIPPED),
    ("Length of a passage", limits.PASSAGE_LENGTH, "characters", "Split into several"),
    ("Redirects for one page", client.MAX_REDIRECTS, "", SKIPPED),
    ("Sitemaps read for one site", crawl.MAX_SITEMAPS, "", "The rest are not read"),
    ("Tries at one request of a connector", api.TRIES, "", "The next sync tries again"),
    ("Pause that a service may ask for", api.LONGEST_PAUSE_SECONDS, "seconds", "The sync ends"),
    ("Size of a glossary file", limits.GLOSSARY_BYTES, "MB", REFUSED),
    ("Length of a term's meaning", merging.MEANING_LENGTH, "characters", REFUSED),
    ("Terms in the glossary", limits.GLOSSARY_TERMS, "", REFUSED),
    ("Size of a `vouch eval` file", evaluation.FILE_BYTES, "MB", REFUSED),
    ("Size of `.env`", environment.DOTENV_BYTES, "MB", REFUSED),
    ("Usage shown on the Home tab", insights.DAYS, "days", "Older turns are left out"),
    ("Time to stop after SIGTERM", running.STOP_SECONDS, "seconds", "The process exits at once"),
]
