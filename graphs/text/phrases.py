"""Every fixed sentence of the assistant. Their Korean is in the catalogue."""

from enum import Enum

from infra.text import Language
from infra.text.catalogue import in_language, mark


class Phrase(Enum):
    GREETING = mark(
        "Hello! Ask me a question and I will quote what the team's documents say, or send "
        "“run this” with a block of Python."
    )
    WELCOME = mark("You're welcome.")
    ACKNOWLEDGED = mark("All right. Ask again any time.")
    REMARK = mark(
        "I have nothing to add from the documents. Put it as a question and I will look further. "
        "If a quote is wrong, click 👎 under it to dispute it."
    )
    EMPTY = mark("What would you like to know?")
    FAILED = mark("I could not finish this. {problem}")

    TAKEN_AS = mark("I took the question to be “{question}”.")
    CLOSEST_ONE = mark("This is the closest passage that I found. It may not be the answer.")
    CLOSEST = mark("These are the closest passages that I found. They may not hold the answer.")
    LACKS = mark("**The quoted text does not mention {words}.**")
    NOTHING_NEAR = mark("I found nothing close to this in the team's documents.")
    INDEX_PARTIAL = mark(
        "Part of the index could not be searched just now, so ask again later too."
    )
    NOT_IN_FILES = mark("I also looked in {files}.")
    NEAREST_HEADINGS = mark("The nearest headings are {headings}.")
    NOTHING_READ = mark("I have nothing to quote, since I could not read what you sent.")
    OTHER_LANGUAGE = mark(
        "I cannot search across English and Korean here. Ask in the documents' language, or have "
        "an operator set `VOUCH_EMBEDDINGS=multilingual` or a model."
    )
    SEARCH_WANTED = mark("The asker wants more than the quoted passages.")
    OLDER_VERSION = mark("An older document says it differently.")
    OTHER_VERSION = mark("Another document says it differently. I cannot tell which is in force.")
    QUOTED_DOCUMENT = mark("Quoted from the team's documents {mark}:")
    QUOTED_SAVED = mark("The saved answer to “{question}” {mark}:")
    QUOTED_CORRECTION = mark("**{name} has corrected the document** {mark}:")
    DISPUTED = mark(
        "⚠️ **Disputed:** a colleague says that {marks} is wrong, and that is not settled yet."
    )
    DISPUTE_TAKEN = mark("I have noted that you dispute “{title}”.")
    QUOTED_PAGE = mark("Quoted from the web, {name} {mark}:")
    QUOTED_PERSON = mark("Quoted from {name} {mark}:")
    QUOTED_MESSAGE = mark("Quoted from {name}'s message {mark}:")
    QUOTED_TOOL = mark("From the tool {name} {mark}:")
    CANNOT_SUMMARISE = mark("No model is set up here, so I cannot summarise. I can quote a part.")
    QUOTED_ATTACHMENT = mark("Quoted from the attachment {name} {mark}:")

    UNKNOWN = mark("I don't know. I found nothing that answers this.")
    UNVERIFIED = mark("I don't know. I could not write an answer that my sources support.")
    PROGRAM_OUTPUT = mark("The program's output")
    DOCUMENT_LIST = mark("The list of documents")
    MISSING = mark("What I could not find: {missing}")
    FOR_A_PERSON = mark("This is for a person to answer.")
    NO_EXPERTS = mark("No experts are set up here, so please ask a colleague directly.")

    TRIED_DOCUMENTS = mark("Searched the team's documents.")
    TRIED_REWORDING = mark("Searched them again in other words.")
    TRIED_WEB = mark("Searched the web for “{query}”.")
    TRIED_WRITING = mark("Wrote {count} answers, and none passed its check.")
    SEARCH_OFF = mark("Web search is off here.")
    QUERY_TOO_LONG = mark(
        "The question is too long for a web search, which takes {limit} characters."
    )
    SENSITIVE = mark("Nothing was looked up: this topic goes straight to a person.")
    SENSITIVE_ON_READING = mark("This topic goes straight to a person.")
    GENERAL_KNOWLEDGE = mark("_General knowledge, not from the team's documents._")
    NO_LINK = mark("(link left out)")
    WITHHELD = mark(
        "Something that I had read for this has changed, or is no longer open to this "
        "conversation, so I have dropped what I wrote."
    )
    RAN_UNSHOWN = mark("What was approved did run, but I cannot show its result.")

    ABILITIES = mark("Here is what I can do in this conversation:")
    NO_ABILITIES = mark("There is little that I can do in this conversation.")
    CAN_ANSWER = mark("Answer from the team's documents, this thread and its files, with sources.")
    CAN_QUOTE = mark("Quote what the team's documents, this thread and its files say.")
    CAN_WRITE = mark("Translate, explain general knowledge, and write Python, SQL or shell.")
    CAN_SEARCH = mark("Search the web, once an approver agrees.")
    CAN_RUN = mark("Run Python, once an approver agrees. Send “run this” with a block of code.")
    CAN_USE = mark("Use the tool “{tool}”.")
    CAN_USE_SERVER = mark("Use the tools of {server}.")
    CAN_READ_LINKS = mark("Read a link that you paste, once an approver agrees.")
    CAN_HAND_OFF = mark("Pass a question to an expert. Write “I want a person”.")
    DOCUMENTS_HERE = mark("Documents that I can use in this conversation: {count:,}.")
    MORE_DOCUMENTS = mark(
        "Not listed: {count:,} more. Ask about a topic, and I will look through them all."
    )
    NO_DOCUMENTS = mark("I have no documents for this conversation. An admin can add some.")

    DOCUMENTS_CLOSED = mark(
        "The team's documents are not used for guests, or where another company can read."
    )
    NEEDED_TO_ANSWER = mark("Needed to answer: {question}")
    PASTED = mark("The code was pasted with a request to run it.")

    REJECTED = mark("{name} rejected the request.")
    REJECTED_BECAUSE = mark("{name} rejected the request: “{reason}”")
    EXPIRED = mark("The request expired before anyone decided.")
    WITHDRAWN = mark("The request was withdrawn.")
    TOOL_FAILED = mark("The request was approved, but could not be carried out. {problem}")
    OUTCOME_UNKNOWN = mark(
        "The outcome is unknown: {tool} may or may not have taken effect. {cause} I have not sent "
        "it again. Please check before you retry."
    )
    RESTARTED = mark("I was restarted while it ran.")
    PART_READ = mark("I read only part of “{title}”, which is too long.")
    LINK_NOT_READ = mark("I have not read that link.")
    INTERRUPTED = mark(
        "The run was cut off by a restart, so I have no result. "
        "Running it again needs a new approval."
    )
    CALL_RAN = mark("Ran: {call}")
    CALL_FAILED = mark("Failed: {call}")
    CALL_UNKNOWN = mark("Outcome unknown: {call}")
    CALL_STRUCK = mark("Struck out: {call}")
    CALL_NOT_RUN = mark("Did not run: {call}")
    ALREADY_RAN = mark("This did run, with the result below:")

    RAN = mark("I ran this:")
    RAN_EDITED = mark("I ran this, as {name} edited it:")
    NEW_CODE = mark("_This code has not been run._")
    NOT_RUN = mark("This code has not been run:")
    OUTPUT = mark("Output:")
    NO_OUTPUT = mark("It printed nothing.")
    OUTPUT_CUT = mark(
        "{count:,} characters in the middle are left out. Write them to a file to get them all."
    )
    RUN_FAILED = mark("It failed.")
    IMPORT_FAILED = mark("It stopped at its imports, so a package is probably missing here.")
    HIT_LIMIT = mark("It was stopped at {limit}.")
    FILES_SKIPPED = mark("Files not collected: {files}")
    OUT_OF_TRIES = mark("I stopped after {count} tries.")
    SYNTAX_ERROR = mark("It is not valid Python:")
    SANDBOX_OFF = mark(
        "Running code is off here. It needs an approver and a sandbox: bubblewrap or the monty "
        "extra, with `VOUCH_SANDBOX` at `auto`. `vouch doctor` tells an operator what is missing."
    )
    NOT_FOR_OUTSIDERS = mark("Code is not run for guests here, or where another company can read.")
    CANNOT_RUN = mark("I cannot run this. {problem}")
    ONE_PYTHON_BLOCK = mark("To run code, send “run this” with one block of Python.")
    CANNOT_WRITE_CODE = mark(
        "No model is set up here, so I cannot write code. I can run yours: send “run this” with "
        "a block of Python."
    )

    def say(self, language: Language, **values: object) -> str:
        return in_language(language, self._value_).format(**values).strip()
