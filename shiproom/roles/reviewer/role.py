"""The reviewer's commands and jobs."""

from shiproom.roles.base import JobHandler, Role
from shiproom.roles.reviewer import commands, review
from shiproom.roles.scout import answer

REVIEWER = Role(
    "reviewer",
    commands={"review": commands.review, "reassign": commands.reassign},
    jobs={
        "review": JobHandler(review.review, clean_up=commands.release_role, take_failure=commands.take_over),
    },
    free_text=answer.ask,
)
