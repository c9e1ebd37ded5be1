"""What a message asks for, where no model is needed to tell."""

import re
from collections.abc import Sequence
from typing import Literal

from graphs.text.phrases import Phrase
from infra.text.terms import keywords, term_of, words_of


def _only(*phrases: str) -> re.Pattern[str]:
    """A message that holds these phrases, punctuation and emoji, and nothing else."""
    filler = r"(?::[\w+-]+:|\W)*+"
    phrase = rf"(?:{'|'.join(phrases)})(?: (?:there|vouch|bot|all|everyone|team|again))?"
    return re.compile(rf"{filler}(?:{phrase}(?!\w){filler})+", re.IGNORECASE)


_HELLO = (
    r"hi|hello|hey|howdy|yo|good (?:morning|afternoon|evening)|how are you(?: doing)?(?: today)?"
    r"|what['’]?s up"
    r"|안녕(?:하세요|하십니까)?|하이"
    r"|반(?:가워요?|갑습니다)|좋은 아침(?:이에요|입니다)?"
)
_THANKS = (
    r"(?:many )?thanks(?: a lot| so much)?|thank you(?: very much| so much)?|thx|ty|cheers"
    r"|(?:정말 |너무 )?(?:고마워요?|고맙습니다|감사(?:합니다|해요|드립니다)?)"
)
_AGREED = (
    r"ok|okay|got it|great|cool|nice|perfect|that helps|that helped|makes sense|never ?mind"
    r"|sounds good|lol|bye|goodbye|see you|[ㅋㅎ]+|ㅇㅋ|확인했(?:습니다|어요)"
    r"|네|넵|넹|응|알겠(?:습니다|어요?)|좋아요|수고하세요"
)
_SMALL_TALK = {
    Phrase.ACKNOWLEDGED: _only(_AGREED),
    Phrase.WELCOME: _only(_AGREED, _THANKS),
    Phrase.GREETING: _only(_AGREED, _THANKS, _HELLO),
}
_EMOJI = re.compile(r"(?::[\w+-]+:\s*|[\u2600-\u27bf\ufe0f\U0001f300-\U0001faff]\s*)+")
_LONGEST_SMALL_TALK = 80
# Stemming would make C of C++.
_PLAIN = re.compile(r"[A-Za-z][A-Za-z -]*")

_SOMEONE = r"(?:an? |the )?(?:real |live |actual )?(?:person|human(?: being)?|expert|someone)"
_WANTS_A_PERSON = re.compile(
    r"(?:^|[.!?,]\s*)(?:please |just |no |hey |hi |hello )*(?:"
    r"(?:i (?:want|need|would like)|i['’]d like|get me|give me)"
    r"|(?:(?:i (?:want|need|would like) to|i['’]d like to|(?:can|could|may) i|let me) )?"
    r"(?:talk|speak|chat) (?:to|with)"
    r"|(?:(?:can|could) you )?(?:ask|get|connect me (?:to|with)|escalate(?: this)? to)"
    rf") {_SOMEONE}(?=\W*$|[.!?,]| please| about| instead| now| to (?:help|answer|look))"
    r"|^(?:an? )?(?:human|person|expert),? please\W*$"
    r"|(?:사람|담당자|상담원|전문가)(?:[을를과와랑]|이랑|하고|에게|한테)? ?"
    r"(?:(?:연결|상담|얘기|이야기|대화) ?(?:해 ?[줘주]|하고 싶|할래|부탁)"
    r"|불러 ?[줘주]|바꿔 ?[줘주]|원해)",
    re.IGNORECASE,
)
_WANTS_CODE = re.compile(
    r"^(?:(?:hey|hi|hello|please),? |(?:can|could) you )*"
    r"(?:write|generate) (?:me )?(?:an? |some )?(?:\w+ ){0,2}"
    r"(?:code|script|program|function)\b"
    r"|(?:코드|스크립트|프로그램|함수)[를을]? ?(?:좀 )?(?:작성해|만들어|짜) ?[줘주]",
    re.IGNORECASE,
)
# A message about the assistant holds none but these words, and one of each kind that it needs.
_FILLER = (
    "a|able|about|access|all|and|answer|are|ask|available|can|capabilities|capable|could|do|does"
    "|else|exactly|features|for|from|got|has|have|hello|help|here|hey|hi|i|in|index|indexed|is"
    "|kinds?|me|of|ok|please|questions|read|s|search|see|so|sort|tell|the|there|things|to|us|use"
    r"|using|with|work|(?:수|있|줄|일|거|걸|가지|갖|알|보여|주|줘|좀)\w*"
)
_ASKS = r"what|which|who|how|list|show|^help$|(?:뭐|뭘|무엇|무슨|어떤|누구|목록|도움말|사용법)\w*"
_SUBJECTS: dict[Literal["about", "documents"], str] = {
    "documents": r"docs?|documents?|documentation|files|pages|sources|topics|know|(?:문서|자료)\w*",
    "about": r"your?|u|vouch|bot|^help$|(?:할|하는|도와|기능|너|넌|당신|도움말|사용법)\w*",
}


def small_talk(text: str) -> Phrase | None:
    """The fixed answer to a message that is small talk and nothing more."""
    if len(text) > _LONGEST_SMALL_TALK:
        return None
    if _EMOJI.fullmatch(text.strip()):
        return Phrase.ACKNOWLEDGED
    return next((phrase for phrase, only in _SMALL_TALK.items() if only.fullmatch(text)), None)


def asks_about_itself(prose: str) -> Literal["about", "documents"] | None:
    """Whether a message asks what the assistant can do or has read, and names nothing else."""
    text = " ".join(re.findall(r"\w+", prose.casefold()))
    known = "|".join([_FILLER, _ASKS, *_SUBJECTS.values()])
    if not all(re.fullmatch(known, word) for word in text.split()):
        return None
    named = (name for name, words in _SUBJECTS.items() if re.search(rf"\b(?:{words})\b", text))
    return next(named, None) if re.search(rf"\b(?:{_ASKS})\b", text) else None


def is_empty(text: str) -> bool:
    return not any(character.isalnum() for character in text)


def wants_a_person(prose: str) -> bool:
    return bool(_WANTS_A_PERSON.search(prose))


def wants_only_a_person(prose: str) -> bool:
    """The message names no topic of its own, so it is about the last question."""
    return len(keywords(_WANTS_A_PERSON.sub(" ", prose))) <= 1


def is_bare_request_for_a_person(prose: str) -> bool:
    """The message says nothing else that a model could weigh."""
    return wants_a_person(prose) and not keywords(_WANTS_A_PERSON.sub(" ", prose))


def wants_code(prose: str) -> bool:
    return bool(_WANTS_CODE.search(prose))


def is_sensitive(prose: str, topics: Sequence[str]) -> bool:
    """A topic matches as whole words, in any of their forms. Korean particles may follow it."""
    if not topics:
        return False
    text, stems = prose.casefold(), _stems(prose)
    return any(
        re.search(_topic_pattern(topic), text)
        or (_PLAIN.fullmatch(topic) and _stems(topic) in stems)
        for topic in topics
        if topic.strip()
    )


def _stems(text: str) -> str:
    return f" {' '.join(term_of(word) or word for word in words_of(text))} "


def _topic_pattern(topic: str) -> str:
    stems = (re.escape(word.removesuffix("s") or word) for word in topic.casefold().split())
    words = r"[\s-]*".join(f"{stem}(?:s|es|ses|ed|ing|ly)?" for stem in stems)
    return f"(?<![a-z]){words}(?![a-z])"
