"""Block Kit's shapes and limits. What is not listed here is refused."""

from typing import Annotated, Generic, Literal, Self, TypeVar

from pydantic import BaseModel, Field, field_validator, model_validator

Text24 = Annotated[str, Field(min_length=1, max_length=24)]
Text30 = Annotated[str, Field(min_length=1, max_length=30)]
Text75 = Annotated[str, Field(min_length=1, max_length=75)]
Text100 = Annotated[str, Field(min_length=1, max_length=100)]
Text150 = Annotated[str, Field(min_length=1, max_length=150)]
Text255 = Annotated[str, Field(min_length=1, max_length=255)]
Text300 = Annotated[str, Field(min_length=1, max_length=300)]
Text2000 = Annotated[str, Field(min_length=1, max_length=2_000)]
Text3000 = Annotated[str, Field(min_length=1, max_length=3_000)]
NotEmpty = Annotated[str, Field(min_length=1)]
ByType = Field(discriminator="type")
Limited = TypeVar("Limited", bound=str)


class Strict(BaseModel, extra="forbid", strict=True, defer_build=True):
    @field_validator("*")
    @classmethod
    def _is_not_null(cls, value: object) -> object:
        if value is None:
            raise ValueError("leave an optional field out, as it cannot be null")
        return value


class Plain(Strict, Generic[Limited]):
    type: Literal["plain_text"]
    text: Limited
    emoji: bool = True


class Text(Strict, Generic[Limited]):
    type: Literal["plain_text", "mrkdwn"]
    text: Limited
    emoji: bool = True
    verbatim: bool = False

    @model_validator(mode="after")
    def _has_only_its_own_flag(self) -> Self:
        if (flag := "emoji" if self.type == "mrkdwn" else "verbatim") in self.model_fields_set:
            raise ValueError(f"{self.type} takes no {flag}")
        return self


class Confirm(Strict):
    title: Plain[Text100]
    text: Text[Text300]
    confirm: Plain[Text30]
    deny: Plain[Text30]
    style: Literal["primary", "danger"] = "primary"


class Element(Strict):
    action_id: Text255 = ""


class Face(Strict):
    text: Plain[Text75]
    value: Text2000 = ""


class Button(Element, Face):
    type: Literal["button"]
    style: Literal["primary", "danger"] = "primary"
    url: Text3000 = ""
    confirm: Confirm | None = None


class FeedbackButtons(Element):
    type: Literal["feedback_buttons"]
    positive_button: Face
    negative_button: Face


class Option(Strict):
    text: Text[Text75]
    value: Text150


class Control(Element):
    focus_on_load: bool = False


class TextInput(Control):
    type: Literal["plain_text_input"]
    placeholder: Plain[Text150] | None = None
    initial_value: str = Field("", max_length=3_000)
    multiline: bool = False
    max_length: int = Field(3_000, ge=1, le=3_000)


class Choice(Control):
    type: Literal["static_select", "radio_buttons", "checkboxes"]
    placeholder: Plain[Text150] | None = None
    options: list[Option] = Field(min_length=1, max_length=100)
    initial_option: Option | None = None

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if self.type != "static_select" and len(self.options) > 10:
            raise ValueError("no more than 10 options allowed")
        if self.initial_option not in (None, *self.options):
            raise ValueError("an initial option must be one of the options")
        return self


class ConversationsSelect(Control):
    type: Literal["multi_conversations_select"]
    placeholder: Plain[Text150] | None = None


class FileInput(Element):
    type: Literal["file_input"]
    max_files: int = Field(10, ge=1, le=10)


class Styled(Strict):
    style: dict[Literal["bold", "italic", "strike", "code"], bool] = {}


class RichWords(Styled):
    type: Literal["text"]
    text: NotEmpty


class RichLink(Styled):
    type: Literal["link"]
    url: Text3000
    text: str = ""


class RichReference(Styled):
    type: Literal["user", "usergroup", "channel", "broadcast", "emoji"]
    user_id: str = ""
    usergroup_id: str = ""
    channel_id: str = ""
    range: Literal["here", "channel", "everyone"] = "here"
    name: str = ""

    @model_validator(mode="after")
    def _names_its_target(self) -> Self:
        target = {"broadcast": "range", "emoji": "name"}.get(self.type, f"{self.type}_id")
        if target not in self.model_fields_set:
            raise ValueError(f"missing required field: {target}")
        return self


class RichPart(Strict):
    type: Literal["rich_text_section", "rich_text_preformatted", "rich_text_quote"]
    elements: list[Annotated[RichWords | RichLink | RichReference, ByType]] = Field(min_length=1)


class Block(Strict):
    block_id: Text255 = ""


class Section(Block):
    type: Literal["section"]
    text: Text[Text3000] | None = None
    fields: list[Text[Text2000]] = Field([], min_length=1, max_length=10)
    accessory: Button | None = None

    @model_validator(mode="after")
    def _says_something(self) -> Self:
        if not (self.text or self.fields):
            raise ValueError("must define either text or fields")
        return self


class Header(Block):
    type: Literal["header"]
    text: Plain[Text150]


class Context(Block):
    type: Literal["context"]
    elements: list[Text[Text3000]] = Field(min_length=1, max_length=10)


class Divider(Block):
    type: Literal["divider"]


class Actions(Block):
    type: Literal["actions"]
    elements: list[Button] = Field(min_length=1, max_length=25)


class ContextActions(Block):
    type: Literal["context_actions"]
    elements: list[FeedbackButtons] = Field(min_length=1, max_length=5)


class Input(Block):
    type: Literal["input"]
    label: Plain[Text2000]
    hint: Plain[Text2000] | None = None
    optional: bool = False
    element: Annotated[TextInput | Choice | ConversationsSelect | FileInput, ByType]


class RichText(Block):
    type: Literal["rich_text"]
    elements: list[RichPart] = Field(min_length=1)


class Markdown(Block):
    type: Literal["markdown"]
    text: NotEmpty


Anywhere = Section | Header | Context | Divider | Actions | RichText


class MessageBlocks(Strict):
    blocks: list[Annotated[Anywhere | Markdown | ContextActions, ByType]]


class AnyView(Strict):
    callback_id: str = Field("", max_length=255)
    private_metadata: str = Field("", max_length=3_000)
    blocks: list[Annotated[Anywhere | Input, ByType]] = Field(max_length=100)


class Home(AnyView):
    type: Literal["home"]


class Modal(AnyView):
    type: Literal["modal"]
    title: Plain[Text24]
    submit: Plain[Text24] | None = None
    close: Plain[Text24] | None = None
    notify_on_close: bool = False

    @model_validator(mode="after")
    def _can_be_submitted(self) -> Self:
        if not self.submit and any(isinstance(block, Input) for block in self.blocks):
            raise ValueError("must define submit to use an input block")
        return self
