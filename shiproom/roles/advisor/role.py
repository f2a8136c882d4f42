"""An advisor has no commands of its own: whatever it is told is a question."""

from functools import partial

from shiproom.roles.advisor import advise
from shiproom.roles.base import JobHandler, Role
from shiproom.roles.scout.answer import ask

ADVISOR = Role(
    "advisor",
    commands={},
    jobs={"advise": JobHandler(advise.answer_question)},
    free_text=partial(ask, kind="advise"),
)
