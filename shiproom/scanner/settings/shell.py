"""Shell scripts, and the two formats that are mostly shell: Dockerfiles and Makefiles."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from shiproom.scanner.parsers import parse
from shiproom.scanner.settings.commands import program_of, programs
from shiproom.scanner.settings.entries import COMMAND, Entry, Malformed, Word, blank
from shiproom.scanner.settings.templates import is_unknown, with_default

VARIABLE = re.compile(r"\$\{(\w+)\}|\$(\w+)")
# Stands for a space that must not end a word. `plain_text` leaves no such character in a file.
SPACE = "\x7f"
SUBSTITUTION = re.compile(r"(?s)[$<]\((?:.*\)|.*)|`.*`")
# The grammar's time grows with the square of a pipeline's length.
MAX_PIPES = 500
STATEMENT = re.compile(r"(?>[\\|]\s*+|[^\n])++")
RUNS_TOOL = re.compile(r"(?m)^[ \t]*+(?:sudo +)?(?:openssl|ssh-keygen|keytool) (?>\\\n|[^\n])*+")
LINE_END = re.compile(r"(?<!\\)\n")
PRINTERS = ("echo", "printf")
INSTRUCTION = re.compile(r"(?im)^[ \t]*+(?:ONBUILD[ \t]+)?([A-Z]+)[ \t]((?>\\[ \t]*\n|[^\n])*+)")
DOCKER_COMMENT = re.compile(r"(?m)^[ \t]*#.*\n")
MAKE_ASSIGNMENT = re.compile(r"(?m)^((?:export +)?\w+)[ \t]*[:?+]*=[ \t]*((?:\\\n|[^\n#])*)")
MAKE_LINE = re.compile(r"(?m)^(?:\t[ \t]*[@+-]*|(?<!\\\n)[^\t\n].*)")


def shell_entries(text: Word) -> list[Entry]:
    return list(ShellReader(text).entries())


def dockerfile_entries(text: Word) -> list[Entry]:
    """Each instruction is rewritten in place as the shell that does the same."""
    # A comment may stand between the lines of one instruction.
    code = DOCKER_COMMENT.sub(lambda comment: " " * len(comment[0]), text.text)
    return shell_entries(Word(INSTRUCTION.sub(as_shell, code), text.start))


def as_shell(instruction: re.Match[str]) -> str:
    name, rest = instruction[1].upper(), re.sub(r"\\([ \t]+)\n", r"\1\\\n", instruction[2])
    if name in ("ENV", "ARG"):
        # In the older form, `ENV NAME a b`, the value is all the rest.
        if old := re.fullmatch(r"(?s)\s*(\w+)[ \t]+(.*)", rest):
            value = old[2] if old[2][:1] in "\"'" else re.sub(r"\s(?=\s*\S)|\\(?=\n)", SPACE, old[2])
            rest = f"{old[1]}={value}"
        return rest.rjust(len(instruction[0]))
    if name in ("RUN", "CMD", "ENTRYPOINT", "HEALTHCHECK"):
        if rest.lstrip().startswith('["'):
            rest = re.sub(r'("(?:\\.|[^"\\])*")|[\[\],]', lambda part: part[1] or " ", rest)
        return rest.rjust(len(instruction[0]))
    if instruction[1] in ("FROM", "LABEL", "MAINTAINER"):
        return blank(instruction)
    return instruction[0]


def makefile_entries(text: Word) -> list[Entry]:
    settings = [
        Entry(each[1].split()[-1], text.start + each.start(), [text.part(*each.span(2)).unquoted()])
        for each in MAKE_ASSIGNMENT.finditer(text.text)
    ]
    code = re.sub(r"\$\((\w+)\)", r"${\1}", MAKE_LINE.sub(blank, text.text)).replace("$$", " $")
    known = {each.key: each.words[0] for each in settings}
    return [*settings, *ShellReader(Word(code, text.start), known).entries()]


class ShellReader:
    def __init__(self, text: Word, variables: dict[str, Word] | None = None) -> None:
        self.text, self.variables = text, variables or {}

    def entries(self) -> Iterator[Entry]:
        for statement in STATEMENT.finditer(self.text.text):
            if len(statement[0]) > MAX_PIPES and sum(map(statement[0].count, "|<>")) > MAX_PIPES:
                raise Malformed(
                    f"more than {MAX_PIPES} pipes and redirections", self.text.start + statement.start()
                )
        root = parse("bash", self.text.text.encode()).root_node
        yield from self._under(root)
        # After an error, the grammar may take the rest of a script for one string.
        for statement in RUNS_TOOL.finditer(self.text.text) if root.has_error else ():
            alone = ShellReader(self.text.part(*statement.span()), self.variables)
            yield from alone._under(parse("bash", statement[0].encode()).root_node)

    def _under(self, root: Node) -> Iterator[Entry]:
        pending = [root]
        while pending:
            node = pending.pop()
            if node.type == "variable_assignment":
                yield from self._assignment(node)
            elif node.type in ("command", "file_redirect"):
                yield from self._command(node)
            elif node.type == "heredoc_body":
                yield from self._document(node)
            elif node.is_error:
                # What the grammar could not place may hold a command.
                loose = (each for each in node.children if each.type in ("word", "concatenation"))
                for word in map(self._word, loose):
                    if word.text in ("openssl", "keytool", "ssh-keygen"):
                        raise Malformed("a syntax error", word.start)
            pending += reversed(node.named_children)

    def _assignment(self, node: Node) -> Iterator[Entry]:
        name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
        if name and value:
            key = self._word(name)
            words = [
                self._value(each) for each in (value.named_children if value.type == "array" else [value])
            ]
            if len(words) == 1:
                self.variables[key.text] = words[0]
            yield Entry(key.text, key.start, words)

    def _command(self, node: Node) -> Iterator[Entry]:
        if node.type == "file_redirect":
            lines = self._lines(node.children_by_field_name("destination"))[1:]
        else:
            lines = self._lines(
                [*node.children_by_field_name("name"), *node.children_by_field_name("argument")]
            )
        for line in lines:
            words, start = [self._value(each) for each in line], self.text.start + line[0].start_byte
            if words[0].text not in PRINTERS:
                yield Entry(COMMAND, start, words)
            elif line is lines[-1] and is_kept(node):
                yield from (Entry("", start, [word.unescaped()]) for word in words[1:])

    def _lines(self, nodes: list[Node]) -> list[list[Node]]:
        """After a pipeline of three commands, the grammar may take the next lines for more arguments."""
        lines: list[list[Node]] = []
        for node in nodes:
            if not lines or LINE_END.search(self.text.text, lines[-1][-1].end_byte, node.start_byte):
                lines.append([])
            lines[-1].append(node)
        return lines

    def _document(self, body: Node) -> Iterator[Entry]:
        """Its key is the file that it is written to. What is only printed is a message."""
        statement = body.parent and body.parent.parent
        head = self.text.text[statement.start_byte if statement else 0 : body.start_byte][-300:]
        target = re.search(r"""(?:>|\btee(?: -a)?)\s*["']?([^\s"'&<>|;]+)""", head)
        if target or "|" in head or "=" in head or not re.search(r"\bcat\b", head):
            yield Entry(target[1] if target else "", self.text.start + body.start_byte, [self._word(body)])

    def _value(self, node: Node) -> Word:
        """A word that is one variable is that variable's last value, where that stands."""
        word = self._word(node)
        if node.type == "concatenation" and word.text.startswith("'{"):
            return self._joined(node)
        # A command inside it is read where it stands.
        word = Word(SUBSTITUTION.sub(lambda each: "$".ljust(len(each[0]), "_"), word.text), word.start)
        word = with_default(word.unquoted())
        if whole := VARIABLE.fullmatch(word.text):
            value = self.variables.get(whole[1] or whole[2], word)
            # A program is run here, wherever its name was written. `$(which keytool)` does not say it.
            program = program_of(word if is_unknown(value) else value)
            return Word(program, word.start) if program in programs() else value
        if (tail := re.fullmatch(r"(\w+:)\$\{?(\w+)\}?", word.text)) and tail[2] in self.variables:
            joined = tail[1] + self.variables[tail[2]].text
            return Word(joined.ljust(len(word.text)), word.start) if len(joined) <= len(word.text) else word
        return word

    def _joined(self, node: Node) -> Word:
        """JSON in single quotes, which are closed around each variable."""
        text = "".join(
            f"_{word.text[1:-1]}_" if each.type == "raw_string" else "$".ljust(len(word.text), "_")
            for each in node.children
            for word in [self._word(each)]
        )
        return Word(text, self.text.start + node.start_byte).part(1, -1)

    def _word(self, node: Node) -> Word:
        word = self.text.part(node.start_byte, node.end_byte)
        return Word(word.text.replace(SPACE, " "), word.start)


def is_kept(command: Node) -> bool:
    """Whether its output goes to a file or another program."""
    around = command.parent
    for _ in range(3):
        if around is None or around.type == "pipeline":
            return around is not None
        if around.type == "redirected_statement":
            redirects = around.children_by_field_name("redirect")
            return any(b">" in (each.text or b"") and b">&" not in (each.text or b"") for each in redirects)
        around = around.parent
    return False
