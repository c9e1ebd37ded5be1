"""Messages that name no topic and point at the conversation, such as "is that right?"."""

from functools import cache

from graphs.state.thread import Message, ThreadContent
from infra.text import looks_like_a_question
from infra.text.terms import terms_of, words_of

_SUMMARY_WORDS = "summary summarise summarize tldr tl;dr recap gist 요약"
# These ask for a summary only in a message that names nothing else.
_LOOSE_SUMMARY_WORDS = f"{_SUMMARY_WORDS} sum catch 정리"
_THE_THREAD = "above attach conversation discussion thread 그거 그게 대화 스레드 이거 이게 첨부"
_POINTING_WORDS = """
    above answer anyone attached attachment check confirm correct document file happened help idea
    know look message one pdf please question right say says said someone take tell thanks think
    thought thread true us
    거 것 그거 그게 내용 답변 도와 맞나요 맞아요 맞는지 메시지 문서 부탁해요 부탁드립니다 스레드
    알려 위 이 이거 이게 좀 주세요 줘 질문 첨부 파일 해 해줘 확인
"""
_PARTICLES = "은는이가을를에"
_LONGEST_POINTER = 200


def topic_terms(text: str) -> set[str]:
    """A message's terms, less those of the words that only point or ask."""
    return set(terms_of(" ".join(word for word in text.split() if not _only_points(word))))


def only_points(text: str) -> bool:
    return len(text) <= _LONGEST_POINTER and not topic_terms(text)


def points_at_thread(text: str) -> bool:
    """Whatever else it says: "is that still true", but not "who won this year"."""
    words = ["", *words_of(text), ""]
    return any(name in text.casefold() for name in _THE_THREAD.split()) or any(
        word in ("this", "that") and (before == "is" or not topic_terms(after))
        for before, word, after in zip(words, words[1:], words[2:], strict=False)
    )


def wants_summary(text: str) -> bool:
    """Of the thread, and not of a topic in the documents."""
    terms, is_bare = set(terms_of(text)), only_points(text)
    words = _terms_by_word(_LOOSE_SUMMARY_WORDS if is_bare else _SUMMARY_WORDS)
    return (is_bare or points_at_thread(text)) and any(word <= terms for word in words)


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
    # "Can you help?" may stand under "thanks", with the question further up.
    return (open_question(thread) or message if only_points(message.text) else message).text


def open_question(thread: ThreadContent) -> Message | None:
    """What a bare mention asks: a forward, else the latest question, else how the thread began."""
    messages = thread.messages
    forwards = [each for each in messages if each.forwarded]
    asking = [each for each in reversed(messages) if looks_like_a_question(each.text)]
    # "Anyone?" is a question too, but the one above it says what about.
    asking = [each for each in asking if not only_points(each.text)]
    has_new_file = any(file.is_new for file in thread.attachments) or thread.pictures
    return next(iter([*forwards, *asking, *(() if has_new_file else messages)]), None)


def _only_points(word: str) -> bool:
    known = _terms_by_word(f"{_LOOSE_SUMMARY_WORDS} {_POINTING_WORDS}")
    bare = word.strip("?!.,")
    # Korean joins a particle or a verb's ending to the word.
    stems = {bare, bare.rstrip(_PARTICLES), bare.partition("해")[0]}
    terms = [frozenset(terms_of(stem)) for stem in stems if stem]
    return any(each in known for each in terms)


@cache
def _terms_by_word(words: str) -> frozenset[frozenset[str]]:
    return frozenset(filter(None, (frozenset(terms_of(word)) for word in words.split())))
