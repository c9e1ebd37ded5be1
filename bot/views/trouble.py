"""What a thread is told when something in it cannot go on."""

MEMORY_LOST = "My memory of this thread was damaged, so I have cleared it and start afresh."
TURN_FAILED = "Something went wrong on my side, so this request cannot go on."
UNDRAWABLE = "Something went wrong on my side, and I cannot show this card. It is closed."
CARD_DELETED = "The card was deleted, so nobody could act on it. Ask again for a new one."
QUESTION_DELETED = "The question was deleted."
NO_APPROVER = "Nobody who may decide this has an active account. An admin can name new approvers."
NO_EXPERT = "None of the experts has an active account, so I have closed this question."
