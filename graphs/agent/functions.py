"""The functions that the graph answers itself. Each docstring is what the model is told."""

from datetime import date
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, Field

# Models fill in an argument that they do not need with an empty text.
_Date = Annotated[date | None, BeforeValidator(lambda given: given or None)]


class SearchDocuments(BaseModel):
    """Search the team's documents again, or read on in them."""

    helpful: list[int] = Field(
        [], description="The sources so far that help. Other documents are dropped."
    )
    queries: list[str] = Field(
        [],
        description="Up to four, in the documents' own words: one for each thing asked, and in "
        "each of `document_languages`.",
    )
    read_on: list[int] = Field([], description="Sources to see the rest of.")


class ListDocuments(BaseModel):
    """List and count all documents that fit, by folder. Searching finds only some."""

    words: str = Field("", description="Exact words that they hold.")
    author: str = ""
    folder: str = ""
    since: _Date = Field(None, description="YYYY-MM-DD")
    until: _Date = Field(None, description="YYYY-MM-DD")


class ReadChannel(BaseModel):
    """Read this channel's recent messages."""


class FindTools(BaseModel):
    """Be offered more tools. Give their names, or English words for what they should do."""

    words: str


class Remember(BaseModel):
    """Offer the member a button that saves one line about them, if they ask you to remember it."""

    line: str = Field(min_length=1, max_length=200)


class AskBack(BaseModel):
    """End with one question, if only the member can tell you. For a few cases, answer each."""

    question: str = Field(min_length=1)


class AskAPerson(BaseModel):
    """End by handing over to a human expert. Always do so for one of `sensitive_topics`."""

    why: Literal["not found", "asked for", "sensitive"]
    question: str = Field("", description="The message as it stands alone.")
    missing: str = Field("", description="What you could not find.")


class Dispute(BaseModel):
    """End by having a document checked, if the member says that it is wrong."""

    source: int


class StaySilent(BaseModel):
    """End with no reply, if the message asks for no help or is meant for a particular person."""


class DescribeYourself(BaseModel):
    """End with the list of what you can do here."""


Ending = AskBack | AskAPerson | Dispute | StaySilent | DescribeYourself

FUNCTIONS: dict[str, type[BaseModel]] = {
    "search_documents": SearchDocuments,
    "list_documents": ListDocuments,
    "ask_back": AskBack,
    "ask_a_person": AskAPerson,
    "dispute": Dispute,
    "stay_silent": StaySilent,
    "describe_yourself": DescribeYourself,
    "read_channel": ReadChannel,
    "remember": Remember,
    "find_tools": FindTools,
}
