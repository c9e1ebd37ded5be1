"""The ids of buttons and modals. Posted cards hold them, so a value never changes."""

from enum import StrEnum


class Button(StrEnum):
    APPROVE = "approve"
    EDIT = "edit"
    REJECT = "reject"
    RESPOND = "respond"
    CONFIRM = "confirm"
    REWORD = "reword"
    WITHDRAW = "withdraw"

    ANSWER = "answer"
    ASK_EXPERT = "ask_expert"
    CONFIRM_HANDOFF = "confirm_handoff"
    REWORD_HANDOFF = "reword_handoff"
    CLOSE_HANDOFF = "close_handoff"
    SAVE_REPLY = "save_reply"

    SEARCH_WEB = "search_web"
    HAND_ON = "hand_on"
    RETRY = "retry"
    RESEND = "resend"
    REWIND = "rewind"
    VOTE = "vote"

    SETTINGS = "settings"
    HOME_TAB = "home_tab"
    CORRECT_ANSWER = "correct_answer"
    REMOVE_ANSWER = "remove_answer"
    IMPORT_GLOSSARY = "import_glossary"
    SETTLE_TERM = "settle_term"
    DISMISS_TERM = "dismiss_term"
    ANSWER_GAP = "answer_gap"
    DISMISS_GAP = "dismiss_gap"
    CONFIRM_COMMAND = "confirm_command"


class Modal(StrEnum):
    EDIT = "edit"
    REJECT = "reject"
    RESPOND = "respond"
    REWORD = "reword"
    REWORD_HANDOFF = "reword_handoff"
    ANSWER = "answer"
    REWIND = "rewind"
    COMMENT = "comment"
    SETTINGS = "settings"
    CORRECT_ANSWER = "correct_answer"
    IMPORT_GLOSSARY = "import_glossary"
    SETTLE_TERM = "settle_term"
    SAVE_REPLY = "save_reply"
    ANSWER_GAP = "answer_gap"
    REPLACE_GLOSSARY = "replace_glossary"
    NOTICE = "notice"
