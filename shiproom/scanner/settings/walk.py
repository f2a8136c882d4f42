"""Goes through a file's entries, and into the scripts, options and whole files that their values hold."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from importlib import import_module
from itertools import pairwise

from shiproom.scanner.algorithms import rule_file
from shiproom.scanner.settings import commands, keys, servers, values
from shiproom.scanner.settings.entries import COMMAND, Entry, Malformed, Word
from shiproom.scanner.settings.formats import SHEBANG, format_of
from shiproom.scanner.settings.found import Found
from shiproom.scanner.settings.keys import pattern, spelled
from shiproom.scanner.settings.lines import line_entries
from shiproom.scanner.settings.signs import has_signs
from shiproom.scanner.settings.templates import with_default

# A format's module and function. Each is imported when a file first needs it.
PARSERS = {
    "yaml": ("yaml_files", "yaml_entries"),
    "json": ("yaml_files", "json_entries"),
    "terraform": ("hcl", "hcl_entries"),
    "xml": ("xml_files", "xml_entries"),
    "shell": ("shell", "shell_entries"),
    "dockerfile": ("shell", "dockerfile_entries"),
    "make": ("shell", "makefile_entries"),
}
MAX_NESTED_TEXTS = 5
SSH_CLIENTS = ("ssh", "scp", "sftp")
NAME_KEYS, VALUE_KEYS = ("name", "key", "parameter-key", "option-name"), ("value", "parameter-value")
# Their value is that of the key above: a variable's default, or a list in a wrapper.
TRANSPARENT = ("", "default", "value", "items", "item")
# A key whose list a template prints on the lines below.
FILLED_IN = re.compile(rb"""["']?:\s*(\{[{%]|<%)""")
RUNS = re.compile(r"(^|-)(command|cmd|args|argv|arguments|entrypoint|flags|opts|options)$")
SCRIPTS = re.compile(
    r"(^|-)(command|cmd|args|run|raw|script|shell|runcmd|user-data|inline|exec-start(-pre)?)s?$"
)
OPTION = re.compile(
    r"""(?<![^\s"'=])(?:-D|--?)?(?P<key>[A-Za-z][\w.-]*+)=(?P<value> ?"[^"]*"|'[^']*'|[^\s"']+)"""
)
LONG_OPTION, ANY_OPTION = re.compile(r"--[\w.-]+"), re.compile(r"-[\w.-]+")
REPLACEMENT = re.compile(
    r"s([/|#@,])(?:\\.|(?!\1).)*\1(?P<new>(?:\\.|(?!\1).)*)\1|(?:^|[$/\d])[aic][\\ ](?P<line>.*)"
)


class Walk:
    def __init__(self, found: Found, language: str) -> None:
        self.found, self.language, self.depth = found, language, 0

    def text(self, text: Word, form: str, above: str = "") -> None:
        """Raises Malformed where the text is not in that format."""
        if form in PARSERS:
            module, function = PARSERS[form]
            entries = getattr(import_module(f"shiproom.scanner.settings.{module}"), function)(text)
            if form in ("yaml", "json"):
                entries = [each for each in entries if not is_report(each)]
        else:
            taken = servers.read_directives(text, self.found, form)
            line = self.found.source.line
            entries = [
                section._replace(
                    children=[each for each in section.children if line(each.start) not in taken]
                )
                for section in line_entries(text)
            ]
        self.entries(entries, above)

    def entries(self, entries: Sequence[Entry], above: str) -> None:
        # Only the neighbours in a small table belong together, as an algorithm and its length do.
        beside = entries if len(entries) < 30 else ()
        for entry in entries:
            if keys.is_passed_over(entry.key, bool(entry.children)):
                continue
            if not (entry.words or entry.children) and FILLED_IN.match(self.found.source.data, entry.end):
                entry = entry._replace(words=[Word("$", entry.end)])
            if entry.words:
                self._value(entry, above, beside)
            if entry.children:
                self._table(entry, f"{above}-{spelled(entry.key)}".strip("-")[-300:])

    def _table(self, entry: Entry, path: str) -> None:
        kind = next((each for each in entry.children if each.key in ("kind", "Type") and each.words), None)
        if kind:
            resource = spelled(kind.words[0].text)
            keys.judge_defaults(entry._replace(start=kind.start), resource, self.language, self.found)
            path = f"{path}-{resource}".strip("-")
        elif entry.key.startswith("resource.") or "openss" in entry.key:
            keys.judge_defaults(entry, spelled(entry.key), self.language, self.found)
        children = [
            each._replace(key=entry.key.removeprefix("variable."))
            if each.words and spelled(each.key) in TRANSPARENT and entry.key
            else each
            for each in named_values(entry.children)
            # A Terraform variable's type is no value.
            if not (each.key == "type" and entry.key.startswith("variable."))
        ]
        self.entries(children, path)

    def _value(self, entry: Entry, above: str, beside: Sequence[Entry]) -> None:
        if keys.judge(entry, above, beside, self.language, self.found):
            return
        if entry.key == COMMAND or (len(entry.words) > 1 and RUNS.search(spelled(entry.key))):
            self._command(entry.words, above)
        else:
            for word in entry.words:
                self._word(entry, word, above)

    def _command(self, words: Sequence[Word], above: str) -> None:
        if commands.runs_nothing(words):
            return
        is_known = commands.read_command(words, self.language, self.found)
        self._spaced_options(words, LONG_OPTION if is_known else ANY_OPTION)
        is_sed = any(word.text == "sed" for word in words[:2])
        for word in words:
            if is_sed:
                for each in REPLACEMENT.finditer(word.text[:2000]):
                    self._nested(word.part(*each.span(each.lastgroup or 0)).unescaped(), "conf", above)
            else:
                self._word(Entry("", word.start), word, commands.program_of(words[0])[:40])

    def _word(self, entry: Entry, word: Word, above: str) -> None:
        """A value that no rule knows by its key may speak for itself."""
        word = with_default(word)
        if word.text.startswith(tuple(rule_file("policies")["prefixes"])):
            if (algorithms := values.policy(word.text)) is not None:
                name = Word(entry.key or "policy", entry.start)
                self.found.add(self.language, name, word, algorithms, shown_at=word.start)
        elif word.text.startswith("--tls-m") and "=" not in word.text:
            # NODE_OPTIONS holds options without the program's name.
            commands.read_command([Word("node", word.start), *word.split()], self.language, self.found)
        elif re.search(r'[= \n]|^\{"', word.text) and has_signs(word.text.encode()):
            self._inner(entry.key, word, above)

    def _inner(self, key: str, word: Word, above: str) -> None:
        text = word.text.strip()
        runs = not commands.programs().isdisjoint(re.findall(r"[\w-]+", servers.COMMENT.sub("", text)))
        if "\n" in text and (form := format_of(key)):
            self._nested(word, form, "", must_parse=True)
        elif SHEBANG.match(text) or SCRIPTS.search(spelled(key)) or (runs and re.search(r" -\w", text)):
            self._nested(word, "shell", "")
        elif "\n" in text or text[:1] == "{":
            is_yaml = re.match(r"""(?>\s*#.*\n)*+\s*(\{\s*"|---\s|(- )?["']?[\w./-]+["']?:\s)""", text)
            if not (is_yaml and self._nested(word, "yaml", spelled(key))):
                self._nested(word, "conf", spelled(key))
        elif not servers.read_directives(word, self.found, "conf"):
            self._options(word, above if above in SSH_CLIENTS else spelled(key))

    def _options(self, word: Word, above: str) -> None:
        """`-Dname=value`, `--name=value` and `NAME=value`, as in JAVA_OPTS or a Compose file's list."""
        if whole := re.match(r"([A-Z][A-Z0-9_]*)=(?!.* [A-Z_]+=)|(\w[\w.-]*) += *", word.text):
            options = [Entry(whole[1] or whole[2], word.start, [word.part(whole.end()).unquoted()])]
        else:
            options = [
                Entry(
                    each["key"], word.start + each.start("key"), [word.part(*each.span("value")).unquoted()]
                )
                for each in OPTION.finditer(word.text)
            ]
        if self.depth < MAX_NESTED_TEXTS:
            self.depth += 1
            self.entries(options, above)
            self.depth -= 1
        # Options whose value follows a space, as in a unit's `ExecStart`.
        if not whole and " --" in f" {word.text}":
            parts = word.split()
            commands.read_command([Word("node", word.start), *parts], self.language, self.found)
            self._spaced_options(parts, LONG_OPTION)

    def _spaced_options(self, words: Sequence[Word], option: re.Pattern[str]) -> None:
        for word, following in pairwise(words):
            if option.fullmatch(word.text) and not keys.is_passed_over(word.text):
                keys.judge(Entry(word.text, word.start, [following]), "", (), self.language, self.found)

    def _nested(self, word: Word, form: str, above: str, must_parse: bool = False) -> bool:
        if self.depth >= MAX_NESTED_TEXTS:
            self.found.gaps.append((word.start, "holds settings that are nested too deeply"))
            return True
        self.depth += 1
        try:
            self.text(word, form, above)
        except Malformed as error:
            if must_parse or form == "shell":
                self.salvage(word, error)
            return False
        finally:
            self.depth -= 1
        return True

    def salvage(self, text: Word, error: Malformed) -> None:
        """What does not parse is read line by line. If it looks as if it set cryptography, it is named."""
        before = len(self.found.sightings)
        with suppress(Malformed):
            self.text(text, "conf")
        if len(self.found.sightings) > before or pattern("unread").search(text.text):
            self.found.gaps.append((error.offset, f"has {error}, so settings may be missed"))


def is_report(document: Entry) -> bool:
    present = {each.key for each in document.children}
    return any(present.issuperset(each.split()) for each in rule_file("settings")["reports"])


def named_values(entries: Sequence[Entry]) -> Iterator[Entry]:
    """`name: GODEBUG` beside `value: x` is the setting `GODEBUG: x`, at the value's line."""
    name = next((each for each in entries if spelled(each.key) in NAME_KEYS and len(each.words) == 1), None)
    for entry in entries:
        if name and spelled(entry.key) in VALUE_KEYS:
            yield entry._replace(key=name.words[0].text)
        elif entry is not name:
            yield entry
