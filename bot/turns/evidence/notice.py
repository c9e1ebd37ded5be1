"""Telling the asker what was not read, and why."""

from graphs.evidence.thread import fits
from graphs.state.thread import ThreadContent
from infra.config.settings import Settings
from infra.text.catalogue import mark, tr, translated

TOO_LONG = mark(
    "This conversation and its files hold more than I can read at once, so for each question I "
    "read the parts that match it best."
)


def sentences_on(content: ThreadContent, settings: Settings, *, for_a_program: bool) -> list[str]:
    """Each is said once, in the turn that brought the content. A program reads files itself."""
    sentences = []
    for each in content.unread:
        if not each.is_new or (for_a_program and each.runnable):
            continue
        if each.partly:
            sentence = mark("I read only part of {name}: {cause}.")
        elif each.runnable:
            sentence = mark("I could not read {name}: {cause}. A program can use it.")
        else:
            sentence = mark("I could not use {name}: {cause}.")
        sentences.append(translated(mark(sentence, name=each.name, cause=mark(each.reason))))
    has_news = any(each.is_new for each in content.messages) or any(
        each.is_new for each in content.attachments
    )
    # Without a model, all of it is searched.
    is_cut = settings.has_model and not for_a_program and not fits(content, settings.context_tokens)
    return [*sentences, tr(TOO_LONG)] if has_news and is_cut else sentences
