"""People who type, push and restart at random, and what must hold after each of their steps.

Git, the hook, the signer, the engine, the scanner and the checks are real. Only a repository's test
command is not run: it passes unless the tree holds a file called BROKEN.
"""

import logging
import re
from collections import Counter
from datetime import date, timedelta

from sqlalchemy import func, select

from shiproom.board import pages
from shiproom.board.programme import Programme
from shiproom.board.snapshot import read_snapshot
from shiproom.board.timeline import read_timeline
from shiproom.chat.phrases import PHRASES
from shiproom.signing.admin.gate import GateOptions
from shiproom.state import campaigns, findings, rooms
from shiproom.state.schema import jobs
from shiproom.testrun.runner import TestRun, TestRunner
from shiproom.workflow.history_status import read_history
from shiproom.workspace.signer import install_gate
from tests.support.repos import git
from tests.support.workspaces import hashing_module, hashing_service

RSA = "from Crypto.PublicKey import RSA\n\nKEY = RSA.generate(2048)\n"
KEPT = hashing_module("kept").replace("hexdigest()", "hexdigest()  # shiproom: not-security")
CHATTER = [
    "",
    "thanks!",
    "lunch?",
    "Old tags must stay readable for 10 years.",
    "ship it",
    "1. No",
    "shop: 1. Yes",
    "F1",
    "舊的紀錄 `|` @all",
]
# What takes a finding on from each state, so that a walk also reaches the late ones.
ONWARD = {
    "open": ["start", "start", "start-all", "submit", "accept-risk"],
    "asking": ["go", "go", "submit"],
    "stuck": ["go", "retry", "submit", "submit"],
    "approved": ["ship", "ship", "ship", "reject"],
    "shipped": ["revert", "why"],
}
BY_VERB = {phrase.verb: phrase for phrase in PHRASES}


def make_steps_cheap(monkeypatch):
    def run(runner, treeish, edits=None, **_):
        tree = runner.mirror.write_tree(treeish, edits or {})
        if runner.mirror.read(tree, "BROKEN") is None:
            return TestRun("passed", "The test command passed.", "", tree, executed=1)
        return TestRun("failed", "The test command exited with 1.", "", tree, executed=1)

    monkeypatch.setattr(TestRunner, "run", run)
    for module in ("adapter", "session"):
        monkeypatch.setattr(f"shiproom.bot.local.{module}.POLL_SECONDS", 0.02)


class RandomWalk:
    def __init__(self, rig, chance, caplog):
        self.rig, self.chance, self.caplog = rig, chance, caplog
        self.history, self.mentions, self.branches = [], [], []
        self.pushed, self.refs, self.heads = {}, {}, {}
        self.seen, self.pushes, self.activity, self.agreed_on = 0, 0, None, None
        self.reached = Counter()
        # A strict gate, then a scoped one or none. A single finding is a case of its own.
        rig.add_repo("shop", hashing_service(*"abc"[: chance.randint(1, 3)]))
        if chance.random() < 0.8:
            rig.add_repo(
                "lab",
                {**hashing_service("d"), "app/keys.py": RSA},
                gate=False,
                engineer=chance.choice(["engineer", "engineer-2"]),
            )
            if chance.random() < 0.7:
                install_gate(rig.workspace, "lab", GateOptions("scoped"))
        rig.configure("limits", findings_in_progress=chance.randint(1, 3), requests_per_minute=10_000)
        rig.start()
        if chance.random() < 0.8:
            self.post("lead", "@scout scan")

    def step(self):
        """One act. Now and then it is not waited for, and the next one overtakes its jobs."""
        acts = {self.go_on: 14, self.command: 73, self.chatter: 7, self.push: 5, self.restart: 1}
        self.chance.choices(list(acts), list(acts.values()))[0]()
        if self.chance.random() < 0.85:
            self.check()

    def known(self):
        with self.rig.database.reading() as db:
            return sorted(findings.ranked(db), key=lambda finding: finding.number)

    def go_on(self):
        if not (known := self.known()):
            self.post("lead", "@scout scan")
            return
        # The further on a finding is, the likelier it is taken further.
        weights = [{"approved": 6, "asking": 4, "stuck": 2}.get(finding.state, 1) for finding in known]
        finding = self.chance.choices(known, weights)[0]
        verb = self.chance.choice(ONWARD.get(finding.state, ["status", "scan"]))
        if verb == "submit":
            self.push_branch(finding.repo, f"work-{len(self.history)}", self.fix_for(finding))
        words = {
            "submit": f"submit work-{len(self.history) - 1} for {finding.id}",
            "ship": f"ship {finding.id} {finding.candidate}",
        }.get(verb) or self.filled(BY_VERB[verb].form.replace("[F1]", "F1"), finding.id)
        role = BY_VERB[verb].role if verb != "status" else "scout"
        self.post("lead", f"@{role} {words}", finding.id if finding.room_id or finding.campaign else "intake")

    def command(self):
        """Any phrase that `help` lists, by anyone, anywhere, about any finding or none."""
        known, phrase = self.known(), self.chance.choice(PHRASES)
        finding = f"F{self.chance.randint(1, len(known) + (not known or self.chance.random() < 0.1))}"
        agents = ["scout", "migrator", "reviewer", "shipper"]
        role = (
            phrase.role
            if phrase.role in agents and self.chance.random() < 0.95
            else self.chance.choice(agents)
        )
        person = self.chance.choices(["lead", "engineer", "visitor"], [6, 3, 1])[0]
        room = self.chance.choices([finding, "intake", f"@{role}"], [5, 4, 1])[0]
        self.post(person, f"@{role} {self.filled(phrase.form, finding)}", room)

    def filled(self, form, finding):
        pick = self.chance.choice
        values = {
            "F1": finding,
            "C1": pick(["C1", "C2"]),
            "REPO": pick([*self.rig.remotes, "nowhere"]),
            "BRANCH": pick([*self.branches[-3:], f"shiproom/{finding}", "main"])
            + pick(["", f" for {finding}", f" in {pick(list(self.rig.remotes))}"]),
            "TEXT": pick(CHATTER[2:]),
            "REASON": pick(["only a cache key", "the vendor needs it, review in 30 days"]),
            "TEST": "tests/test_app.py::App::test_a",
            "COMMIT": "abcdef0123",
            "NAME": pick(["engineer", "reviewer"]),
            "DATE": str(date.today() + timedelta(days=pick([-1, 3, 400]))),
            "FAMILY": pick(["MD5", "RSA"]),
        }
        form = re.sub(r"\[(.*?)\]", lambda optional: pick(["", optional[1]]), form)
        return " ".join(re.sub(r"[A-Z][A-Z\d]+", lambda word: values.get(word[0], word[0]), form).split())

    def chatter(self):
        role = self.chance.choice(["scout", "migrator", "migrator", "reviewer", "shipper"])
        room = f"F{self.chance.randint(1, len(self.known()) + 1)}"
        self.post(self.chance.choice(["lead", "engineer"]), f"@{role} {self.chance.choice(CHATTER)}", room)

    def post(self, person, text, room="intake"):
        with self.rig.database.reading() as db:
            finding = findings.get(db, room)
            if finding and finding.is_quiet:
                room = campaigns.subject_of(finding.campaign)
            room = room if room.startswith("@") or rooms.by_subject(db, room) else "intake"
        self.history.append(f"{person} in {room}: {text}")
        self.mentions.append(self.rig.post(person, text, room))

    def fix_for(self, finding):
        name = finding.path.removeprefix("app/").removesuffix(".py")
        sound = hashing_module(name).replace("md5", self.chance.choice(["sha256", "sha384"]))
        files = {finding.path or "NOTES.md": sound}
        return files | ({"BROKEN": ""} if self.chance.random() < 0.15 else {})

    def push(self):
        repo, number = self.chance.choice(list(self.rig.remotes)), len(self.history)
        name = self.chance.choice("abcdef")
        files = self.chance.choice(
            [
                {"NOTES.md": f"Note {number}\n"},
                {f"app/{name}.py": self.chance.choice([None, KEPT, RSA, hashing_module(name), "def ("])},
                {f"app/{name}.py": hashing_module(name).replace("md5", "sha256")},
            ]
        )
        work = [f"shiproom/{finding.id}" for finding in self.known() if finding.repo == repo]
        branch = self.chance.choice(["main", f"work-{number}", self.chance.choice([*work, "main"])])
        self.push_branch(repo, branch, files)

    def push_branch(self, repo, branch, files):
        """As a person does: on top of what is there, never by force. The hook may refuse it."""
        bare = self.rig.remotes[repo]
        parent = git(bare, "rev-parse", "-q", "--verify", f"refs/heads/{branch}", check=False)
        self.pushes += 1
        self.history.append(f"push to {branch} of {repo}: {files}")
        when = 1_790_000_000 + self.pushes
        stream = f"commit refs/draft\ncommitter engineer <engineer@example.com> {when} +0000\n"
        stream += f"data 6\nChange\nfrom {parent or self.rig.main(repo)}\n"
        for path, text in files.items():
            stream += f"D {path}\n" if text is None else f"M 644 inline {path}\ndata {len(text)}\n{text}\n"
        git(bare, "fast-import", "--force", "--quiet", stdin=stream.encode())
        commit = git(bare, "rev-parse", "refs/draft")
        git(bare, "update-ref", "-d", "refs/draft")
        if (
            git(bare, "push", "--porcelain", ".", f"{commit}:refs/heads/{branch}", check=False).count("\n!")
            == 0
        ):
            self.pushed.setdefault(repo, set()).add(commit)
            self.branches.append(branch)

    def restart(self):
        self.history.append("restart")
        self.rig.stop()
        self.rig.skew += self.chance.choice([0, 0, 0, 86400])
        settle, self.rig.settle = self.rig.settle, lambda: None
        self.rig.start()
        self.rig.settle = settle

    def check(self):
        lines = self.settle()
        for post in self.mentions:
            at = next(at for at, line in enumerate(lines) if line.id == post)
            answers = [line for line in lines[at:] if line.by_agent and not line.is_document]
            assert any(line.room == lines[at].room for line in answers), f"no answer to {lines[at].text!r}"
        self.mentions.clear()
        # Only a push or a job moves a ref, and most commands start neither.
        with self.rig.database.reading() as db:
            activity = db.scalar(select(func.max(jobs.c.seq))), self.pushes
        for repo in self.rig.remotes if activity != self.activity else ():
            self.check_git(repo)
        self.activity = activity
        known = self.known()
        self.reached.update(finding.state for finding in known)
        if self.agreed_on != (known, self.heads):
            self.check_agreement()
            self.agreed_on = known, dict(self.heads)

    def settle(self):
        self.rig.settle(self.mentions[-1] if self.mentions else "")
        return self.said()

    def said(self):
        """Every post since the last look, none of which speaks of a fault. Nor does the log."""
        lines = self.rig.conversation.chat.lines_after(self.seen)
        self.seen = lines[-1].seq if lines else self.seen
        faults = [logging.Formatter().format(r) for r in self.caplog.records if r.levelno >= logging.ERROR]
        faults += [line.text for line in lines if "fault in shiproom" in line.text]
        assert not faults, "\n".join(faults)
        self.history += [
            f"    {line.author}: {line.text[:160]!r}"
            for line in lines
            if line.by_agent and not line.is_document
        ]
        return lines

    def check_git(self, repo):
        bare = self.rig.remotes[repo]
        refs = git(bare, "for-each-ref", "--format=%(refname) %(objectname)", "refs/heads")
        if refs == self.refs.get(repo):
            return
        self.refs[repo], head = refs, re.search(r"refs/heads/main (\w+)", refs)[1]
        self.pushed.setdefault(repo, set()).add(head)
        lost = self.pushed[repo] - set(git(bare, "rev-list", "--branches").split())
        assert not lost, f"no branch of {repo} leads to {lost} any more"
        if head != self.heads.get(repo) and self.rig.workspace.load().repos[repo].pin:
            verdict = self.rig.judged(repo)
            assert verdict.status == "passed", verdict.problems
        self.heads[repo] = head

    def check_agreement(self):
        """By what a reader sees: the post, the JSON and the page."""
        self.rig.settle(self.rig.post("lead", "@scout status"))
        kept = len(self.history)
        said = next(
            line.text for line in reversed(self.said()) if line.author == "scout" and not line.is_document
        )
        del self.history[kept:]
        status, programme = self.rig.status(), self.programme()
        page = pages.overview_page(programme, live=False)
        counts = {name: number for name, number in status["counts"].items() if number}
        tally = re.search(r"^\d+ findings?: ([^.;]*)", said, re.MULTILINE)
        in_chat = {
            name: int(number) for number, name in re.findall(r"(\d+) ([a-z ]+)", tally[1] if tally else "")
        }
        by_outcome = page.partition('class="tiles outcomes"')[2]
        tiles = re.findall(r'id="count-.*?"label">(.*?)</span>\s*<strong>(\d+)', by_outcome, re.DOTALL)
        assert in_chat == counts == {name.lower(): int(number) for name, number in tiles if int(number)}, said
        outcomes = {finding["id"]: finding["outcome"] for finding in status["findings"]}
        rows = dict(re.findall(r'<tr id="row-(F\d+)"[^>]*? data-state="([^|"]*)', page))
        assert rows.items() <= outcomes.items() and len(rows) >= sum(counts.values())
        assert Counter(outcome for outcome in outcomes.values() if outcome in status["counts"]) == counts
        standings = {finding["id"]: finding["standing"] for finding in status["findings"]}
        for name, standing in re.findall(r"^\| \*\*(F\d+)\*\* \|.*\| (.*) \|$", said, re.MULTILINE):
            assert standing.replace("\\", "") == standings[name]
        with self.rig.database.reading() as db:
            for row in self.chance.sample(list(programme.rows.values()), min(2, len(programme.rows))):
                timeline = read_timeline(db, row, programme.reading(row.finding.repo).history)
                assert row.finding.id in pages.finding_page(programme, row, timeline, live=False)

    def programme(self):
        snapshot = read_snapshot(self.rig.workspace, self.rig.database)
        readings = {
            name: read_history(self.rig.workspace, snapshot.config, name) for name in snapshot.config.repos
        }
        return Programme(snapshot, readings, snapshot.claims())
