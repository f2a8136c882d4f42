"""What can be said to each role, and the values that reading a post gives."""

import re
from dataclasses import dataclass, replace
from datetime import date

from shiproom.errors import Refused

ANY_ROLE = "any"
FINDING = r"f[1-9][0-9]{0,8}"
# In one order, and in one Mattermost post.
MOST_FINDINGS = 500
MOST_CHARACTERS = 16_383
PLEASE = r"(?:please|pls|thanks|thank\s+you|thx)"
# Only ASCII letters fold, so that no look-alike (ſ, K) spells a verb.
FLAGS = re.ASCII | re.IGNORECASE | re.DOTALL

_PLAIN = {wide: wide - 0xFEE0 for wide in range(0xFF01, 0xFF5F)} | {
    ord(typed): ord(meant) for typed, meant in zip("。、’“”\u3000\u00a0\u202f", '.,\'""   ', strict=True)
}


def plain(text: str) -> str:
    """Full-width forms and typographic spaces as ASCII. Every character keeps its position."""
    return text.translate(_PLAIN)


@dataclass(frozen=True, slots=True)
class Command:
    verb: str
    findings: tuple[str, ...] = ()
    repo: str = ""
    # A commit, branch, test, account name, constraint (C2) or question (A1), as the verb needs.
    argument: str = ""
    # A reason, a description or an answer, exactly as typed.
    text: str = ""
    day: date | None = None
    # For an order with a list: each commit that it names, after its finding, and what it names twice.
    commits: tuple[tuple[str, str], ...] = ()
    repeated: tuple[str, ...] = ()

    @property
    def finding(self) -> str:
        return self.findings[0] if self.findings else ""

    def about(self, finding: str) -> "Command":
        """What an order says of one of its findings, as if it named no other."""
        named = sorted((commit for each, commit in self.commits if each == finding), key=len)
        if not all(named[-1].startswith(commit) for commit in named):
            advice = f"Order: ship {finding} COMMIT"
            raise Refused("wrong-commit", f"The order names different commits for {finding}. {advice}")
        argument = named[-1] if named else self.argument
        return replace(self, findings=(finding,), argument=argument, commits=(), repeated=())


@dataclass(frozen=True, slots=True)
class NearMiss:
    """Nothing is done. `form` is what to type after the mention of `role`; `why` is a sentence."""

    role: str
    form: str
    why: str


@dataclass(frozen=True, slots=True)
class FreeText:
    text: str


@dataclass(frozen=True, slots=True)
class Phrase:
    role: str
    verb: str
    form: str
    effect: str


PHRASES = tuple(
    Phrase(*row)
    for row in (
        ("scout", "scan", "scan [REPO]", "look for weak cryptography and update the inventory"),
        ("scout", "why", "why F1", "explain a finding and its rank"),
        ("scout", "start", "start F1", "open its work room; `start F1, F2 and F3` opens several"),
        ("scout", "start-next", "start next", "start the most urgent open finding"),
        ("scout", "start-all", "start all [FAMILY] [in REPO]", "start a campaign: one room for them all"),
        ("scout", "open", "open TEXT", "raise a finding by hand"),
        ("scout", "audit", "audit [REPO]", "look for what the scanner's rules cannot see"),
        ("scout", "answer", "answer A1: TEXT", "answer an audit's question"),
        ("migrator", "go", "go [F1]", "the questions are answered: write the fix"),
        ("migrator", "replace", "replace C1: TEXT", "replace a constraint"),
        ("migrator", "drop", "drop C1", "withdraw a constraint"),
        ("migrator", "waive", "waive TEST", "say that this existing test is meant to change"),
        ("migrator", "submit", "submit BRANCH", "send your own branch to review; add `for F1` or `in REPO`"),
        ("migrator", "cancel", "cancel [F1]", "stop the running job"),
        ("migrator", "retry", "retry [F1]", "run the job again"),
        ("reviewer", "review", "review F1", "review the candidate again"),
        ("reviewer", "reassign", "reassign F1 to NAME", "move the review to another reviewer"),
        (
            "shipper",
            "ship",
            "ship F1 [COMMIT]",
            "ship the approved commit; `ship F1, F2 and F3` ships several",
        ),
        (
            "shipper",
            "accept-risk",
            "accept risk F1: REASON",
            "sign a risk, or a list; may end `, review in 90 days`",
        ),
        ("shipper", "reject", "reject F1: REASON", "withdraw the approval and send the fix back"),
        ("shipper", "revert", "revert F1", "undo a shipped fix"),
        ("shipper", "extend", "extend F1", "give the finding more budget"),
        ("shipper", "publish", "publish F1", "let its fix be seen in a public repository"),
        ("shipper", "dismiss", "dismiss F1: REASON", "close a finding, or a list, that needs no fix"),
        ("shipper", "pause", "pause", "stop all shipping"),
        ("shipper", "resume", "resume", "allow shipping again"),
        ("shipper", "delegate", "delegate to @NAME until DATE", "let a deputy give orders"),
        ("shipper", "withdraw-delegation", "withdraw delegation", "end the delegation now"),
        (ANY_ROLE, "status", "status [F1]", "show where the work stands"),
        (ANY_ROLE, "help", "help", "show this list"),
    )
)


def phrases_for(role: str) -> tuple[Phrase, ...]:
    return tuple(phrase for phrase in PHRASES if phrase.role in (role, ANY_ROLE))


def findings_in(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(found.upper() for found in re.findall(rf"\b{FINDING}\b", plain(text), FLAGS)))


def pattern(source: str) -> re.Pattern[str]:
    """In the grammar's patterns, a space stands for any run of white space."""
    return re.compile(source.replace(" ", r"\s++"), FLAGS)
