"""Judges an entry by its key, with the rules of `rules/settings.toml`."""

import re
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache
from typing import Any

from shiproom.scanner.algorithms import Algorithm, identify, rule_file, sized
from shiproom.scanner.settings import values
from shiproom.scanner.settings.entries import Entry, Word
from shiproom.scanner.settings.found import Found
from shiproom.scanner.settings.templates import is_unknown, with_default
from shiproom.scanner.sighting import OFFERED

BOUNDARY = re.compile(r"(?<=[a-z0-9])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z]{2})|[^A-Za-z0-9]+")
PLAIN_WORD = re.compile(
    r"(?i)(version)?((tls|ssl)[_-]?v?)?\d([._]?\d|Hello)?|tls|all|auto|default|high|medium|low|[ae]?null|exp(ort)?|a(ec)?dh"
)
MAX_VALUE = 10_000

SettingRule = dict[str, Any]


@lru_cache(maxsize=20_000)
def spelled(key: str) -> str:
    return "-".join(word for word in BOUNDARY.split(key[-200:]) if word).lower()


@cache
def pattern(name: str) -> re.Pattern[str]:
    return re.compile(rule_file("settings")[name])


@lru_cache(maxsize=20_000)
def is_passed_over(key: str, is_table: bool = False) -> bool:
    if key.startswith(("resource.", "module.")):
        # Its last word is a name that its author chose.
        return False
    names = ("passed_over",) if is_table else ("passed_over", "prose")
    return any(pattern(name).search(spelled(key)) for name in names)


@cache
def _rules() -> list[tuple[re.Pattern[str], SettingRule]]:
    qualifiers = rule_file("settings")["qualifiers"]
    return [
        (re.compile(f"(?:^|-)(?:{rule['name']})(?:-(?:{qualifiers}))*$"), rule)
        for rule in rule_file("settings")["setting"]
    ]


@lru_cache(maxsize=20_000)
def rules_for(key: str) -> list[SettingRule]:
    return [rule for name, rule in _rules() if name.search(key)]


def fitting(key: str, above: str) -> list[SettingRule]:
    """A name may begin in the key above, as with `protocols` under `ssl`."""
    name = spelled(key)
    joined = f"{above.rpartition('-')[2]}-{name}"
    both = rules_for(joined) if name else []
    both = both if both or not name else rules_for(name)
    return [rule for rule in both if re.search(rule.get("within", ""), f"{above}-{name}".lstrip("-"))]


def judge(entry: Entry, above: str, beside: Sequence[Entry], language: str, found: Found) -> bool:
    """Whether a rule understood it. `above` spells the keys that lead to it."""
    rules = fitting(entry.key, above)
    if not rules or sum(len(word.text) for word in entry.words) > MAX_VALUE:
        return False
    words = [with_default(word) for word in entry.words]
    # A switch counts even beside others that are filled in later.
    known = [word for word in words if not is_unknown(word) or rules[0]["reads"] == "godebug"]
    for rule in rules if known else ():
        if apply(rule, entry._replace(words=known), beside, rule.get("product", language), found):
            break
    else:
        rule = {}
    if not known and "bits" in rules[0] and not any(map(names_algorithm, beside)):
        # The key names the algorithm, whatever the length turns out to be.
        named = list(identify(rules[0]["bits"]))
        found.add(language, Word(entry.key, entry.start), words[0], named, shown=rules[0]["bits"])
    if len(known) < len(words) and any(not each.get("unsure") for each in rules):
        found.gaps.append((entry.start, f"takes `{entry.key[-60:]}` from a value that is set elsewhere"))
    return bool(rule)


def apply(rule: SettingRule, entry: Entry, beside: Sequence[Entry], language: str, found: Found) -> bool:
    name, words = Word(entry.key, entry.start), entry.words
    whole = Word(" ".join(word.text for word in words), words[0].start)
    if meaning := rule.get("values", {}).get(whole.text):
        found.add(language, name, whole, values.READERS[meaning[0]](meaning[1]) or [])
        return True
    if "bits" in rule and re.fullmatch(r"\d{3,5}", whole.text):
        # Beside a key's algorithm, the length is reported with that, or is not in force.
        if not any(map(names_algorithm, beside)):
            found.add(language, name, whole, [sized(identify(rule["bits"])[0], int(whole.text))])
        return True
    for reader in rule["reads"].split():
        algorithms = values.READERS[reader](whole.text)
        if algorithms is None:
            continue
        if reader == "algorithms":
            add_algorithms(rule, entry, beside, language, found)
        elif reader in ("ciphers", "ssh"):
            add_items(reader, entry, algorithms, language, found)
        else:
            span = Word(
                found.source.text(whole.start, words[-1].end) if words[1:] else whole.text, whole.start
            )
            span = Word(span.text.ljust(words[-1].end - whole.start), whole.start)
            shown = (
                " ".join(each.name for each in algorithms) if reader == "godebug" else names_only(whole.text)
            )
            found.add(language, name, span, algorithms, shown=shown)
        return True
    return False


def names_only(value: str) -> str:
    """What is not the name of an algorithm, a version or a policy is not shown."""

    def shown(word: re.Match[str]) -> str:
        is_name = PLAIN_WORD.fullmatch(word[0]) or identify(word[0]) or values.policy(word[0]) is not None
        return word[0] if is_name else "…"

    return re.sub(r"\w[\w.@-]*", shown, value)


def add_items(reader: str, entry: Entry, algorithms: list[Algorithm], language: str, found: Found) -> None:
    """Each item of a list is reported on its own line."""
    name = Word(entry.key, entry.start)
    found.add(language, name, entry.words[-1], [])
    for word in entry.words:
        for line in re.finditer(r"\S+(?: \S+)*", word.text):
            item = word.part(*line.span())
            own = [each for each in values.READERS[reader](item.text) or () if each in algorithms]
            found.add(
                language, name, item, own, shown=names_only(item.text), operation=OFFERED, shown_at=item.start
            )


def add_algorithms(
    rule: SettingRule, entry: Entry, beside: Sequence[Entry], language: str, found: Found
) -> None:
    sizes = (each for each in beside if pattern("sizes").search(spelled(each.key)) and each.words)
    size = next((each.words[0] for each in sizes if re.fullmatch(r"\d{3,5}", each.words[0].text)), None)
    for word in entry.words:
        named = values.algorithms(word.text) or []
        resized = [
            sized(each, int(size.text)) if size and each.name == each.family else each for each in named
        ]
        settled = [
            each._replace(purpose=rule.get("purpose", "key")) if each.purpose == "key" else each
            for each in resized
        ]
        end = size.end if size and resized != named else 0
        found.add(language, Word(entry.key, entry.start), word, settled, shown_at=word.start, end=end)


def names_algorithm(entry: Entry) -> bool:
    is_judged = any("algorithms" in rule["reads"] for rule in rules_for(spelled(entry.key)))
    named = values.algorithms(entry.words[0].text) if is_judged and entry.words else None
    return any(each.purpose != "hash" and each.family != "AES-256" for each in named or ())


def judge_defaults(resource: Entry, kind: str, language: str, found: Found) -> None:
    for rule in rule_file("settings")["default"]:
        if not re.search(rule["under"], kind):
            continue
        settings = list(flattened(resource.children, ""))
        having = all(any(re.search(wanted, each) for each in settings) for wanted in rule["having"])
        if having and not any(re.search(rule["lacking"], each) for each in settings):
            algorithms = [
                each._replace(purpose=rule.get("purpose", each.purpose))
                for each in values.READERS[rule["reads"]](rule["value"]) or ()
            ]
            name = Word(rule["api"], resource.start)
            found.add(
                language, name, Word("", resource.start), algorithms, shown=f"{rule['value']} by default"
            )


def flattened(entries: Sequence[Entry], above: str, depth: int = 3) -> Iterator[str]:
    for entry in entries:
        path = f"{above}-{spelled(entry.key)}".strip("-")
        yield f"{path}={entry.words[0].text[:100] if entry.words else ''}"
        if depth:
            yield from flattened(entry.children, path, depth - 1)
