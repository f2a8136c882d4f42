"""XML, such as Tomcat's `server.xml`. Attributes and child elements are both entries."""

import re
from xml.parsers import expat

from shiproom.scanner.settings.entries import MAX_DEPTH, Entry, Malformed, Word

TAG = re.compile(r"""<[^\s/>]+(?>[^>"']|"[^"]*"|'[^']*')*+>""")
ATTRIBUTE = re.compile(r"""\s([^\s=]++)\s*=\s*("[^"]*"|'[^']*')""")


def xml_entries(text: Word) -> list[Entry]:
    return XmlReader(text.stripped()).entries()


class XmlReader:
    def __init__(self, text: Word) -> None:
        self.text = text
        self.parser = expat.ParserCreate("utf-8")
        self.parser.StartElementHandler = self._open
        self.parser.EndElementHandler = self._close
        # With this handler, no entity is expanded.
        self.parser.DefaultHandler = lambda _: None
        # For each open element: its name's offset, its content's offset and its children.
        self.open: list[tuple[int, int, list[Entry]]] = [(0, 0, [])]

    def entries(self) -> list[Entry]:
        try:
            self.parser.Parse(self.text.text.encode(), True)
        except expat.ExpatError:
            raise Malformed("a syntax error", self.text.start + max(self.parser.ErrorByteIndex, 0)) from None
        return self.open[0][2]

    def _open(self, name: str, attributes: object) -> None:
        at = self.parser.CurrentByteIndex
        if len(self.open) > MAX_DEPTH:
            raise Malformed(f"more than {MAX_DEPTH} levels of nesting", self.text.start + at)
        end = tag.end() if (tag := TAG.match(self.text.text, at)) else at
        children = [
            Entry(each[1], self.text.start + each.start(1), self._words(each.start(2) + 1, each.end(2) - 1))
            for each in ATTRIBUTE.finditer(self.text.text, at, end)
        ]
        self.open.append((at + 1, end, children))

    def _close(self, name: str) -> None:
        start, content, children = self.open.pop()
        end = self.parser.CurrentByteIndex
        words = self._words(content, end) if self.text.text.find("<", content, end) < 0 else []
        if len(children) > 1 and all(each.key == children[0].key and not each.children for each in children):
            # The items of a list.
            words, children = [word for each in children for word in each.words], []
        self.open[-1][2].append(Entry(name, self.text.start + start, words, children))

    def _words(self, start: int, end: int) -> list[Word]:
        word = self.text.part(start, end).stripped()
        return [Word(word.text.replace("\n", " "), word.start)] if word.text else []
