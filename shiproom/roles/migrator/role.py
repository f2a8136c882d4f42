"""The migrator's commands and jobs."""

from shiproom.roles.base import JobHandler, Role
from shiproom.roles.migrator import campaign_answers, commands, constraints, fix, propose
from shiproom.roles.migrator.campaign_commands import for_campaign, for_each

MIGRATOR = Role(
    "migrator",
    commands={
        "go": for_each(commands.go),
        "replace": for_campaign(constraints.replace_one, campaign_answers.replace_one),
        "drop": for_campaign(constraints.replace_one, campaign_answers.replace_one),
        "waive": commands.waive,
        "submit": commands.submit,
        "cancel": for_each(commands.cancel),
        "retry": for_each(commands.retry),
    },
    jobs={
        "plan": JobHandler(fix.plan),
        "fix": JobHandler(fix.fix),
        "submit": JobHandler(propose.submit),
    },
    free_text=for_campaign(constraints.constrain, campaign_answers.constrain),
)
