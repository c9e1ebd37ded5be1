"""Messages that name no topic and point at the conversation, such as "is that right?"."""

import re

from graphs.state.thread import Message, ThreadContent
from infra.text import looks_like_a_question
from infra.text.terms import keywords, terms_of

_SUMMARY = re.compile(
    r"\b(?:summar(?:y|i[sz]e)|tl;?dr|recap|gist|sum (?:\w+ )?up|catch me up)\b|(?:요약|정리해)\S*",
    re.IGNORECASE,
)
_POINTING = re.compile(
    r"\b(?:accurate|answer|anyone|attach(?:ed|ment)|check|confirm|correct|document|file|happened"
    r"|help|ideas?|know|look|message|pdf|question|really|retry|right|says?|said|someone|still|sure"
    r"|take|thanks?|think|thoughts?|thread|true|try|whether)\b"
    r"|\b(?:[거것위이좀줘해]|[그이][거게]|내용|다시|답변|도와|맞나요|맞아요|맞는지|메시지|문서|부탁"
    r"|스레드|알려|여기|정말|주세요|진짜|질문|첨부|파일|확인)(?:[은는이가을를에요]|[해드]\S*)?\b",
    re.IGNORECASE,
)
_ADDRESSES_SOMEONE = re.compile(r"\byour?\b|셨", re.IGNORECASE)
_AGAIN = re.compile(r"\b(?:again|retry|now)\b|다시", re.IGNORECASE)
_LONGEST_POINTER = 200


def topic_terms(text: str) -> set[str]:
    """A message's terms, less those of the words that only point or ask."""
    return set(terms_of(_named(text)))


def only_points(text: str) -> bool:
    return len(text) <= _LONGEST_POINTER and not keywords(_named(text))


def wants_summary(text: str) -> bool:
    return bool(_SUMMARY.search(text))


def asks_again(text: str) -> bool:
    return bool(_AGAIN.search(text))


def pointed_at(thread: ThreadContent) -> Message | None:
    """What "this" most likely is: a forward, else the message just above."""
    above = [each for each in thread.messages[-1:] if each.is_new]
    forwards = (each for each in thread.messages if each.forwarded)
    return next(forwards, above[0] if above else None)


def meant(text: str, thread: ThreadContent) -> str:
    """What to look up for a message: its own text, or that of the message it only points at."""
    message = pointed_at(thread)
    if not message or not only_points(text) or wants_summary(text):
        return text
    is_claim = not (only_points(message.text) or looks_like_a_question(message.text))
    taken = message if is_claim and not _has_new_file(thread) else open_question(thread)
    return taken.text if taken else text


def open_question(thread: ThreadContent) -> Message | None:
    """What a bare mention asks: a forward, else the latest question, else how the thread began."""
    asked: list[Message] = []
    for before, each in zip([None, *thread.messages], thread.messages, strict=False):
        # "Did you check the handbook?" and "Anyone?" only keep an earlier question going.
        asks_back = (
            asked
            and each.author != asked[-1].author
            and (before is asked[-1] or _ADDRESSES_SOMEONE.search(each.text))
        )
        if looks_like_a_question(each.text) and not (asks_back or only_points(each.text)):
            asked.append(each)
    forwards = [each for each in thread.messages if each.forwarded]
    opening = () if _has_new_file(thread) else thread.messages
    return next(iter([*forwards, *asked[-1:], *opening]), None)


def _has_new_file(thread: ThreadContent) -> bool:
    return any(file.is_new for file in thread.attachments) or bool(thread.pictures)


def _named(text: str) -> str:
    return _POINTING.sub(" ", _SUMMARY.sub(" ", text))
