"""A workspace in local rooms whose one repository, `pay`, is on a forge."""

from shiproom.roles.scout.pulls.watch import watch_forges
from tests.support.trust import command


class ForgeTeam:
    def __init__(self, rig, site):
        self.rig, self.site = rig, site

    def run(self, *words, code=0):
        result = command("-C", self.rig.workspace.root, *words)
        assert result[0] == code and self.site.token not in result[1], result[1]
        return result[1]

    def add(self, *options, code=0):
        site = self.site
        trust = ["--forge-ca-file", site.ca_file] if site.ca_file else []
        given = ["--forge", site.kind, "--token-file", site.token_file, "--engineer", "engineer", *trust]
        return self.run("repo", "add", "pay", site.url, *given, *options, code=code)

    def poll(self):
        """What the agents say after the worker's next look at the forge."""
        watch_forges(self.rig.service.context)
        return self.rig.settle()
