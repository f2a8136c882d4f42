"""Reads the text meant for one agent as a command, a near miss or free text."""

import re
from collections.abc import Container
from datetime import date

from shiproom.chat.orders import LIST_VERBS, first_list, read_order
from shiproom.chat.phrases import (
    ANY_ROLE,
    FINDING,
    MOST_CHARACTERS,
    MOST_FINDINGS,
    PHRASES,
    PLEASE,
    Command,
    FreeText,
    NearMiss,
    Phrase,
    findings_in,
    pattern,
    phrases_for,
    plain,
)
from shiproom.errors import Refused

_F = f"(?P<findings>{FINDING})"
_REPO = rf"`?(?P<repo>(?!(?:{PLEASE}|again|now)\b(?![._-]\w))[a-z0-9](?:[a-z0-9._-]{{0,62}}[a-z0-9_])?)`?"
_NO_FAMILY = rf"(?!(?:{PLEASE}|again|now|findings|in|{FINDING})\b)"
_FAMILY = rf"`?(?P<argument>{_NO_FAMILY}[a-z0-9][a-z0-9/+_-]{{0,40}}(?:\s[0-9]{{1,4}})?)`?"
# In a campaign, a command without a finding means this anyway.
_ALL = r"(?:them )?all(?: of them)?"
_WORD = r"(?P<argument>`[^`\n]++`|\"[^\"\n]++\"|\S{0,500}[^\s,.!?])"
_TEXT = r"(?:\s*+:[\t\x20]*+|\s)(?P<text>.*\S)"
_END = rf"(?:[\s,.!;]++(?:{PLEASE}|again|now)){{0,3}}[\s.!]*+"
# Asking is as good as telling when nothing changes.
_ASKED = rf"{_END}\??{_END}"
_COMMANDS = [
    (verb, pattern(rf"\s*+(?:{PLEASE}[\s,]++)?{source}"))
    for verb, source in (
        ("help", rf"(?:help|commands|what can you do|\?|(?=\Z)){_ASKED}"),
        ("status", rf"status(?: (?:of )?{_F})?{_ASKED}"),
        ("scan", rf"(?:re-?)?scan(?: {_REPO})?{_END}"),
        ("why", rf"why {_F}{_ASKED}"),
        ("start-next", rf"start (?:the )?next(?: one| finding)?{_END}"),
        ("start-all", rf"start all(?: (?:of )?the)?(?: {_FAMILY})?(?: findings)?(?: in {_REPO})?{_END}"),
        ("start", rf"start (?P<findings>{FINDING}(?>(?>[\s,&]|and\b)++{FINDING})*+){_END}"),
        ("open", rf"open(?!\s++{FINDING}\W*\Z)(?!.*\?\Z){_TEXT}"),
        ("audit", rf"audit(?: {_REPO})?{_END}"),
        ("answer", rf"answer (?P<argument>a[1-9]\d{{0,8}}){_TEXT}"),
        ("go", rf"go(?: ahead)?(?: (?:with |on |for )?(?:{_F}|{_ALL}))?{_END}"),
        ("replace", rf"replace (?P<argument>c[1-9]\d{{0,8}})(?: with\b)?{_TEXT}"),
        ("drop", rf"drop (?P<argument>c[1-9]\d{{0,8}}){_END}"),
        ("waive", rf"waive {_F} {_WORD}{_END}"),
        ("waive", rf"waive (?!{FINDING}\W*\Z){_WORD}(?: (?:for |in )?{_F})?{_END}"),
        ("submit", rf"submit {_F} {_WORD}{_END}"),
        (
            "submit",
            rf"submit (?:branch )?(?!(?:for )?{FINDING}\W*\Z){_WORD}(?: (?:for )?{_F}| in {_REPO})?{_END}",
        ),
        ("cancel", rf"cancel(?: {_F}| {_ALL})?{_END}"),
        ("retry", rf"retry(?: {_F}| {_ALL})?{_END}"),
        ("review", rf"(?:re-?)?review {_F}{_END}"),
    )
]
_BY_VERB = {phrase.verb: phrase for phrase in PHRASES}
# With two phrases on one first word, the first in the table is the one to suggest.
_BY_WORD = {phrase.form.split()[0]: phrase for phrase in reversed(PHRASES)} | {
    "merge": _BY_VERB["ship"],
    "approve": _BY_VERB["review"],
    "stop": _BY_VERB["cancel"],
}
_FILLER = pattern(
    rf"{FINDING}|[ac]\d+|[0-9a-f]{{7,64}}|please|pls|thanks|can|could|would|should|shall|will|you|we|i|it|"
    "this|that|the|to|and|do|don't|dont|not|yet|now|again|ahead|on|ok|okay|yes|let's|lets|risk|next|job|fix"
)
_QUESTION_WORD = pattern("what|which|why|how|where|when|who|is|are|was|does|did|explain")
_VERB_AND_FINDING = pattern(rf"\b(?:start|review|reassign) {FINDING}\b")
_ORDER_START = rf"\s*+(?:{PLEASE}[\s,]++)?\w++(?: risks?)? {FINDING}\b"
_SEVERAL_FINDINGS = pattern(rf"{_ORDER_START}(?>[\s,&]|and\b)++{FINDING}\b")
_NO_REASON = pattern(rf"{_ORDER_START}(?>(?>[\s,;&]|and\b)++{FINDING}\b)*+(?!\s*+:\s*+\S)")
_RANGE = pattern(
    rf"\b(?P<first>{FINDING})[\t\x20]*+(?:[-–—…]|\.\.\.?|to\b|through\b|thru\b)\s*+f?(?P<last>[1-9]\d{{0,8}})\b"
)
_MOST_RANGES = 50
_EVERYTHING = pattern(r"\b(?:all|every\w{0,5}|rest|remaining|others|them|these|those|both|campaign)\b")
_EXCEPT = pattern(r"\b(?:except|but|not|without|apart|besides|excluding|other than)\b")
_MIGRATOR_VERBS = {phrase.verb for phrase in PHRASES if phrase.role == "migrator"}
_CODE_OR_QUOTE = re.compile(r"(?s:```.*?```)|^(?: {4}|\t|>).*", re.MULTILINE)
_BURIED = "A command needs a post of its own, so it did not run and I stored nothing. Post the rest first."
_PLEASANTRY = pattern(
    r"(?>:[a-z0-9_+-]{1,40}:|\+1|[\W_]|(?:(?:many )?thanks|thank you|thx|ty|cheers|okay|ok|"
    r"(?:good|great|nice) (?:job|work|one|morning)|great|nice|cool|perfect|awesome|well done|got it|noted|"
    r"hi|hey|hello|please|a lot|so much|very much)\b)*+"
)


def understand(
    role: str, meant: str, *, post: str, account: str, today: date, finding: str = ""
) -> Command | NearMiss | FreeText:
    """`meant` is this agent's share of `post`; an order is read from the whole post.

    `finding` is the room's. It only fills in the form that a near miss suggests.
    """
    own = {phrase.verb for phrase in phrases_for(role)}
    why = ""
    try:
        order = read_order(post, account, today) if role in ("shipper", "reviewer") else None
        if order and order.verb in own:
            return order
    except Refused as refusal:
        why = str(refusal)
    command = _read_command(meant, own)
    if role == "migrator" and (buried := _buried_command(meant, command, account)):
        return NearMiss(role, _filled(*buried, finding), _BURIED)
    if command:
        return command
    phrase = _nearest(role, meant)
    if phrase is None:
        return FreeText(meant)
    if role == "shipper" and phrase.verb == "ship" and (excepted := _all_but(plain(meant))) is not None:
        return Command("ship-all", findings=excepted)
    to = role if phrase.role == ANY_ROLE else phrase.role
    return NearMiss(to, _filled(phrase, meant, finding), why or _why(role, phrase, meant))


def is_pleasantry(text: str) -> bool:
    """Thanks, a greeting or an emoji, and nothing else. "Yes" and "no" are answers."""
    foreign_words = any(character.isalnum() and not character.isascii() for character in plain(text))
    return not foreign_words and bool(_PLEASANTRY.fullmatch(plain(text)))


def _read_command(text: str, verbs: Container[str]) -> Command | None:
    for verb, form in _COMMANDS:
        if verb in verbs and (match := form.fullmatch(plain(text).rstrip())):
            return _command(verb, match, text)
    return None


def _buried_command(meant: str, whole: Command | None, account: str) -> tuple[Phrase, str] | None:
    """A line of its own, or words after a mention, that would otherwise be stored in a constraint."""
    if whole and not whole.text:
        return None
    prose = _CODE_OR_QUOTE.sub("", plain(meant))
    pieces = re.split(rf"\n|@{re.escape(account)}[,:]?\s", prose, flags=re.IGNORECASE)
    for piece in pieces[1:] if whole else pieces:
        if command := _read_command(piece, _MIGRATOR_VERBS):
            return _BY_VERB[command.verb], piece
    return None


def _command(verb: str, match: re.Match[str], meant: str) -> Command:
    fields = match.groupdict("")
    argument = fields.get("argument", "")
    if verb in ("waive", "submit"):
        argument = meant[slice(*match.span("argument"))].strip('`"“”')
    return Command(
        verb,
        findings=findings_in(fields.get("findings", "")),
        repo=fields.get("repo", ""),
        argument=argument.upper() if verb in ("answer", "replace", "drop") else argument,
        text=meant[slice(*match.span("text"))].strip("\r\n") if "text" in fields else "",
    )


def _nearest(role: str, meant: str) -> Phrase | None:
    words = re.findall(r"[\w']+", re.sub(r"@[\w.-]+", " ", plain(meant).lower()))
    named = [_BY_WORD[word] for word in words if word in _BY_WORD]
    own = [phrase for phrase in named if phrase.role in (role, ANY_ROLE)]
    terse = bool(named) and all(word in _BY_WORD or _FILLER.fullmatch(word) for word in words)
    if role == "migrator":
        return _nearest_for_migrator(words, (own or named)[0] if terse else None)
    if role == "advisor":
        # "Should we ship F1?" and "why not?" are just what one asks an advisor.
        is_order = terse and words[0] in _BY_WORD.keys() - {"why"}
        return (own or named)[0] if is_order else None
    if role == "scout" and terse and words[0] == "open" and findings_in(meant):
        return _BY_VERB["start"]
    if role == "scout" and "start all" in " ".join(words) and not _is_question(words):
        return _BY_VERB["start-all"]
    if role == "shipper" and "approve" in words:
        return _BY_VERB["ship"]
    if terse:
        return (own or named)[0]
    # The scout and the reviewer also take questions, and those use the same verbs.
    return own[0] if own and (role == "shipper" or not _is_question(words)) else None


def _nearest_for_migrator(words: list[str], terse: Phrase | None) -> Phrase | None:
    """An engineer's sentence is a constraint, even one as short as "yes, you can drop it"."""
    if words[:1] == ["waive"]:
        return _BY_VERB["waive"]
    if terse is None or len(words) == 1 or any(re.fullmatch(r"[fc]\d+", word) for word in words):
        return terse
    plain_verb = terse.verb in ("go", "cancel", "retry", "submit", "ship", "help", "status")
    return terse if plain_verb and "we" not in words else None


def _is_question(words: list[str]) -> bool:
    """Requests such as "can you start F1?" and "why is F1 first?" are none: a phrase answers them."""
    if words[0] == "why" and len(words) <= 5 and findings_in(" ".join(words)):
        return False
    asks = bool(_QUESTION_WORD.fullmatch(words[0]))
    return asks or (len(words) > 8 and not _VERB_AND_FINDING.search(" ".join(words)))


def _all_but(text: str) -> tuple[str, ...] | None:
    """The findings that "ship all" or "ship the rest" excepts. None for any other words."""
    wanted, excepted = _split_exceptions(text)
    everything = _EVERYTHING.search(wanted)
    # "Ship F2 if all is well" asks for F2.
    before = wanted[: everything.start()].lower().split() if everything else []
    return excepted if before and before[-1] in ("ship", "merge", "approve", "and", "the") else None


def _split_exceptions(text: str) -> tuple[str, tuple[str, ...]]:
    """The words before "except", with their ranges spelt out, and the findings after it."""
    wanted, *unwanted = _EXCEPT.split(_RANGE.sub(_spelt_out, text, count=_MOST_RANGES), maxsplit=1)
    return wanted, findings_in("".join(unwanted))


def _spelt_out(span: re.Match[str]) -> str:
    first, last = sorted((int(span["first"][1:]), int(span["last"])))
    return ", ".join(f"F{number}" for number in range(first, last + 1)[:MOST_FINDINGS])


def _filled(phrase: Phrase, meant: str, room_finding: str) -> str:
    """The phrase's form, with the ids that the writer gave. It never suggests one they did not."""
    text = plain(meant)
    findings = findings_in(text) or ((room_finding,) if room_finding else ())
    named = ", ".join(findings) if phrase.verb == "start" else "".join(findings[:1])
    commit = re.search(r"\b(?=[a-f]*\d)[0-9a-f]{7,64}\b", text.lower())
    if phrase.verb in LIST_VERBS:
        wanted, excepted = _split_exceptions(text)
        listed = dict(first_list(phrase.verb, wanted))
        for finding in excepted:
            listed.pop(finding, None)
        if len(listed) > 1 or (listed and excepted):
            items = [" ".join(item).strip() for item in listed.items()]
            named, commit = ", ".join(items[:MOST_FINDINGS]), None
    reference = re.search(r"\b[AC][1-9]\d{0,8}\b", text.upper())
    blanks = {
        "F1": named or "F<number>",
        "[F1]": named,
        "[COMMIT]": commit[0] if commit else "",
        "[REPO]": "",
        "C1": reference[0] if reference else "C<number>",
        "A1": reference[0] if reference else "A<number>",
    }
    return re.sub(r"\[\w+\]|[FCA]1", lambda blank: blanks.get(blank[0], blank[0]), phrase.form).strip()


def _why(role: str, phrase: Phrase, meant: str) -> str:
    if phrase.role not in (role, ANY_ROLE):
        return f"That is the {phrase.role}'s job."
    if role != "shipper" and phrase.verb != "reassign":
        return "That is close to a command, but I will not guess."
    if len(meant) > MOST_CHARACTERS:
        return f"An order takes up to {MOST_CHARACTERS:,} characters."
    if phrase.verb in LIST_VERBS and _RANGE.search(plain(meant).partition(":")[0]):
        return "An order names each finding, and takes no range."
    if phrase.verb in LIST_VERBS and _EVERYTHING.search(plain(meant)) and not findings_in(meant):
        return "An order names each finding."
    if " F1" in phrase.form and phrase.verb not in LIST_VERBS and _SEVERAL_FINDINGS.match(plain(meant)):
        return "This order takes one finding, so give each a post of its own."
    if "REASON" in phrase.form and _NO_REASON.match(plain(meant)):
        return "This order needs a colon and then a reason, in your own words."
    return "An order must be the whole post, with no question, condition or other words."
