"""A protected branch as the signer sees it: fetched, verified, and moved only by commits that verify."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from shiproom.errors import Refused, Unavailable
from shiproom.repo import Mirror
from shiproom.signing.folder import Enrolment, SignerFolder
from shiproom.signing.keys import SigningKey
from shiproom.signing.ledger import Ledger, SeenHead, SeenPolicy
from shiproom.signing.signed_commit import Draft
from shiproom.verify.commits import read_commit
from shiproom.verify.history import History, Problem
from shiproom.verify.objects import Git, Objects
from shiproom.verify.records import UPGRADE_HOOK, Link, Policy
from shiproom.verify.replay import Replay

LANDING_ATTEMPTS = 4
REWOUND = "The branch has lost commits that the signer had verified. Push them back, or run `gate recover`."


class Branch:
    def __init__(self, folder: SignerFolder, repo: str, enrolment: Enrolment, replay: Replay) -> None:
        self.repo = repo
        self.name = enrolment.branch
        self.replay = replay
        self.mirror = Mirror(folder.mirror_dir(repo), enrolment.url)
        self.git = Git(folder.mirror_dir(repo))
        self.objects = Objects(self.git)
        self.tip = ""
        self.history = History()
        self._ledger = Ledger(folder.ledger_file)

    @property
    def policy(self) -> Policy:
        if self.history.policy is None:
            raise self.broken()
        return self.history.policy

    @property
    def last_sound_policy(self) -> Policy:
        """Newer than `policy` when the branch has been rewound past a change of policy."""
        seen = self._ledger.get(SeenPolicy, self.history.pin)
        return seen.policy if seen and self._has_lost_head() else self.policy

    @property
    def tree(self) -> str:
        return read_commit(self.objects, self.tip).tree

    def link(self, now_ms: int) -> Link:
        return Link(self.history.pin, self.history.ref, self.history.head_digest, now_ms)

    def refresh(self) -> None:
        self.mirror.fetch()
        # A fetch may repack what a running reader has open.
        self.objects.close()
        tip = self.mirror.head(self.name)
        if tip is None:
            raise Refused("no-branch", f"{self.repo} has no branch {self.name}. Push one first.")
        self._follow(tip)

    def require_sound(self) -> None:
        if self.history.problem:
            raise self.broken()

    def broken(self) -> Refused:
        problem = self.history.problem
        assert problem
        return Refused(
            "history-rewound" if problem.code == "history-rewound" else "history-broken",
            f"{self.repo} does not verify at {problem.commit[:12]} [{problem.code}]. {problem.message} "
            f"The root key's holder can run: shiproom gate recover {self.repo}",
        )

    def land(
        self, make: Callable[[], tuple[Draft, Sequence[SigningKey]]], done: Callable[[], object]
    ) -> None:
        """Sign and push until `done`. A race may be lost to a push of ours that outlived a crash."""
        for _ in range(LANDING_ATTEMPTS):
            if done():
                return
            draft, keys = make()
            commit = self.objects.write("commit", draft.signed(keys))
            self.replay.check_next(self.objects, commit)
            draft.before_push()
            if self.push(commit):
                return
        raise Unavailable(f"{self.repo} keeps moving.")

    def push(self, commit: str) -> bool:
        """False if the branch moved first."""
        before = self.tip
        try:
            self.mirror.push_branch(commit, self.name)
        except (Refused, Unavailable) as error:
            # The push may have arrived although its answer did not.
            self.refresh()
            if self.tip != before:
                return self.replay.on_line(commit)
            if isinstance(error, Refused) and "unknown-version" in str(error):
                raise Refused("push-refused", UPGRADE_HOOK) from None
            if isinstance(error, Refused):
                raise Refused("push-refused", str(error)) from None
            raise
        self._follow(commit)
        return True

    def _has_lost_head(self) -> bool:
        seen = self._ledger.get(SeenHead, self.history.pin)
        return seen is not None and not self.replay.on_line(seen.head)

    def _follow(self, tip: str) -> None:
        self.tip, self.history = tip, self.replay.follow(self.objects, tip)
        if self.history.problem:
            return
        now = SeenHead(tip, max((r.record.link.signed_ms for r in self.history.recoveries), default=0))
        with self._ledger.open() as ledger_tx:
            seen = ledger_tx.get(SeenHead, self.history.pin)
            if seen and not self.replay.on_line(seen.head) and now.recovered_ms <= seen.recovered_ms:
                self.history = replace(self.history, problem=Problem("history-rewound", seen.head, REWOUND))
            elif (seen, ledger_tx.get(SeenPolicy, self.history.pin)) != (now, SeenPolicy(self.policy)):
                ledger_tx.put(now, self.history.pin)
                ledger_tx.put(SeenPolicy(self.policy), self.history.pin)


@contextmanager
def open_branch(folder: SignerFolder, repo: str, enrolment: Enrolment, replay: Replay) -> Iterator[Branch]:
    """Fresh from the remote, and nobody else's until the block ends."""
    branch = Branch(folder, repo, enrolment, replay)
    with folder.lock(repo), branch.objects:
        branch.refresh()
        yield branch
