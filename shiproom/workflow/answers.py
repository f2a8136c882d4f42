"""Which of the migrator's questions a post answers, and whether it is meant for the migrator. No I/O."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import date

from shiproom import scanner
from shiproom.state.findings import Finding

LIFETIME_QUESTION = "For how long must this data stay secret?"

_ONE = r"(?:q(?:uestion)? ?|#)?\d{1,2}"
# "2.", "2)", "Q2:", "**2.**", "1-3:", "1 and 2:", and a bare "2" before a yes or a no.
_LABEL = re.compile(
    rf"(?<![\w.,:/*-])[*(]{{0,2}}(?P<numbers>{_ONE}(?:(?:[-–]|, ?| and | & ){_ONE}){{0,6}})"
    r"(?:[.):：]\*{0,2}(?=\s|[^\W\d])|\s[-–—](?=\s)|(?= (?:yes|no)\b))",
    re.IGNORECASE,
)
_WORD = r"yes|no|yep|nope|yeah|y|n"
_YES_OR_NO = re.compile(rf"\W*(?:{_WORD})\W*", re.IGNORECASE)
_LEADS_WITH_YES_OR_NO = re.compile(rf"\W*(?:{_WORD})\s*(?:[,.;:!—–-]|$)", re.IGNORECASE)
_TERSE_ANSWER = re.compile(rf"\s*(?:{_WORD})\s*(?:[,.;!]|\d|$)", re.IGNORECASE)
_ENDS_A_SPAN = re.compile(r"\b(?:years?|months?|weeks?|days?|for ?ever)\Z", re.IGNORECASE)
_TO_ALL = re.compile(
    r"\W*(?:(yes|no),? (?:to|for|on) (?:all|both|each)(?: \w+){0,2}|(?:all|both):? (yes|no))\W*",
    re.IGNORECASE,
)
_ASKS_LIFETIME = re.compile(
    r"(?is)(?=.*\b(how long|how many years|until when|life ?time|retention)\b)"
    r".*\b(secret|confidential|private|sensitive|protected|life ?time"
    r"|ret(ain|ention)\w*|kept|stored|lives?)\b"
)
# How long old peers or formats are served is a sunset, which says nothing of the data's life.
_ASKS_SUNSET = re.compile(r"(?i)\b(fallback|support\w*|clients?|peers?|servers?|offered|accepted)\b")
_ONLY_A_QUESTION = re.compile(r"[^.!\n。]*(?:\.\S[^.!\n。]*)*[?？]\W*")
_SUBJECT_WORDS = (
    "must never data record stored keys client server peer partner format legacy production runtime version "
    "encrypt decrypt sign verify secret hash digest readable library dependency compatible rotate deploy"
)
_COMMON = (
    "about after also anything back been before could does else from going have here into just later like "
    "long look make more much need once only other over please should some still take than that their them "
    "then there these they this those time today until were what when where which while will with work would"
)


@dataclass(frozen=True)
class Statement:
    text: str
    # Empty for a statement that answers none.
    question: str = ""


def pair(text: str, questions: Sequence[str], answered: Collection[str], today: date) -> list[Statement]:
    """The post, cut into its answers. What cannot be tied to a question stays whole, and nothing is lost."""
    if numbered := _numbered(text, questions):
        return numbered
    waiting = [question for question in questions if question not in answered]
    if waiting and _TO_ALL.fullmatch(text):
        word = "yes" if "yes" in text.lower() else "no"
        return [Statement(word, question) for question in waiting if not asks_lifetime(question)] or [
            Statement(text)
        ]
    if len(text.split()) <= 5 and scanner.read_lifetime(text, today) is not None:
        waiting = [question for question in waiting if re.search(r"(?i)how long|until when", question)]
    elif not _LEADS_WITH_YES_OR_NO.match(text):
        waiting = []
    return [Statement(text, waiting[0] if len(waiting) == 1 else "")]


def with_lifetime_question(questions: Sequence[str], finding: Finding) -> tuple[str, ...]:
    """Data that can be recorded today is ranked by how long it lives, so that is always asked."""
    is_needed = finding.priority == "harvest-now" and not finding.lifetime
    return (
        (*questions, LIFETIME_QUESTION)
        if is_needed and not any(map(asks_lifetime, questions))
        else (*questions,)
    )


def asks_lifetime(question: str) -> bool:
    is_sunset = _ASKS_SUNSET.search(question) and not re.search(r"(?i)secret|confidential", question)
    return bool(_ASKS_LIFETIME.match(question)) and not is_sunset


def lifetime_in(text: str, question: str, today: date) -> float | None:
    """In years. "Ten years" is a lifetime only where the question asked for one, or none was asked."""
    if question and asks_lifetime(question):
        until = re.sub(r"(?i)^\W*(?:(?:un)?till? |by )?(?:the )?(?:end of )?(?=2[01]\d\d\b)", "until ", text)
        return scanner.read_lifetime(f"It stays secret for {until}", today)
    return scanner.read_lifetime(f"Answer: {text}" if question else text, today)


def doubt(statement: Statement, plan: str, is_addressed: bool, today: date) -> str:
    """Why to ask back before storing it: `question`, `which`, `aside`, or nothing."""
    text = statement.text
    if statement.question:
        return ""
    if _ONLY_A_QUESTION.fullmatch(text.strip()):
        return "question"
    if _YES_OR_NO.fullmatch(text):
        return "which"
    on_subject = _stems(text) & _stems(f"{plan} {_SUBJECT_WORDS}")
    return "" if is_addressed or on_subject or scanner.read_lifetime(text, today) is not None else "aside"


def _stems(text: str) -> set[str]:
    words = set(re.findall(r"[a-z][a-z0-9]{3,}", text.lower())) - set(_COMMON.split())
    return {word.removesuffix("s")[:5] for word in words}


def _numbered(text: str, questions: Sequence[str]) -> list[Statement]:
    labels = _labels(text, len(questions))
    if not labels:
        return []
    preface = text[: labels[0].start()].strip()
    # "Answers:" is a heading. Anything longer was said for a reason.
    is_heading = len(preface.split()) <= 3 and preface.endswith((":", "-", "*"))
    found = [Statement(preface)] if preface and not is_heading else []
    for label, end in zip(labels, [*(label.start() for label in labels[1:]), len(text)], strict=True):
        answer = re.sub(r"\n\s*[-*]\s*\Z", "", text[label.end() : end]).strip().rstrip(",;")
        found += [Statement(answer, questions[number - 1]) for number in _numbers(label) if answer]
    return found


def _labels(text: str, most: int) -> list[re.Match[str]]:
    """A label begins a line or a sentence, so that "we run version 2. It is old" holds none."""
    every = list(_LABEL.finditer(text))
    by_line = [label for label in every if not text[: label.start()].rpartition("\n")[2].strip(" \t-*")]
    if len(by_line) > 1:
        fits = all(_numbers(label) and max(_numbers(label)) <= most for label in by_line)
        return by_line if fits else []
    labels: list[re.Match[str]] = []
    for label in every:
        numbers, last = _numbers(label), max(_numbers(labels[-1])) if labels else 0
        before = text[labels[-1].end() if labels else 0 : label.start()].rstrip(" \t")
        ended = before.endswith((".", ",", ";", "!", "?", "…", "。", "\n")) or _YES_OR_NO.fullmatch(before)
        # "4. 5 years 5. no": the answers are too short for a full stop.
        is_terse = _ENDS_A_SPAN.search(before) or _TERSE_ANSWER.match(text, label.end())
        follows = ended or (is_terse and numbers[:1] == [last + 1])
        begins = follows if labels else label in by_line or before.endswith(":")
        if begins and numbers and last < min(numbers) and max(numbers) <= most:
            labels.append(label)
    return labels


def _numbers(label: re.Match[str]) -> list[int]:
    spans = re.findall(r"(\d+)(?:[-–]\D*(\d+))?", label["numbers"])
    return [number for first, last in spans for number in range(max(1, int(first)), int(last or first) + 1)]
