"""The migrator's commands and jobs."""

from shiproom.roles.base import JobHandler, Role
from shiproom.roles.migrator import commands, constraints, fix, propose

MIGRATOR = Role(
    "migrator",
    commands={
        "go": commands.go,
        "replace": constraints.replace_one,
        "drop": constraints.replace_one,
        "waive": commands.waive,
        "submit": commands.submit,
        "cancel": commands.cancel,
        "retry": commands.retry,
    },
    jobs={
        "plan": JobHandler(fix.plan),
        "fix": JobHandler(fix.fix),
        "submit": JobHandler(propose.submit),
    },
    free_text=constraints.constrain,
)
