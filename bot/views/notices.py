"""What a thread is told when something in it cannot go on."""

from infra.text.catalogue import mark

MEMORY_LOST = mark("My memory of this thread was damaged, so I have cleared it and start afresh.")
TURN_FAILED = mark("Something went wrong on my side, so this request cannot go on.")
UNDRAWABLE = mark("Something went wrong on my side, and I cannot show this card. It is closed.")
CARD_DELETED = mark("The card was deleted, so nobody could act on it. Ask again for a new one.")
QUESTION_DELETED = mark("The question was deleted.")
NO_APPROVER = mark(
    "Nobody who may decide this has an active account. An admin can name new approvers."
)
NO_EXPERT = mark("None of the experts has an active account, so I have closed this question.")
FILE_WAITS = mark(
    "Your file takes a while to read, and others are ahead of it. I will answer here once I have "
    "read it."
)
