"""Prints posts of local rooms."""

from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown
from rich.padding import Padding
from rich.text import Text
from rich.theme import Theme

from shiproom.bot.local.adapter import PrintablePost
from shiproom.config import write_private

COLOURS = {"scout": "cyan", "migrator": "magenta", "reviewer": "yellow", "shipper": "green"}
WIDTH = 104


class Transcript:
    def __init__(self, files: Path, *, always_render: bool = False) -> None:
        """Piped output stays as the Markdown that it is, unless `always_render`."""
        theme = Theme({"markdown.code": "bold", "markdown.block_quote": "italic"})
        self.console = Console(theme=theme, highlight=False)
        self.console.width = min(self.console.width, WIDTH) if self.console.is_terminal else WIDTH
        self._render = always_render or self.console.is_terminal
        self._files = files

    def show(self, line: PrintablePost) -> None:
        colour = COLOURS.get(line.author, "blue") if line.by_agent else "reverse"
        heading = Text.assemble((line.author, f"bold {colour}"), (f"  ~{line.room}", "dim"))
        self.console.print(heading)
        if self._render:
            self.markdown(line.text, indent=2)
        else:
            print(line.text)
        if line.file_name:
            path = self._files / Path(line.file_name).name
            write_private(path, line.file_text.encode())
            self.console.print(Text(f"  attached: {path}", "dim"), soft_wrap=True)
        self.console.print(end="\n")
        self.console.file.flush()

    def markdown(self, text: str, indent: int = 0) -> None:
        page = Padding(Markdown(text, code_theme="ansi_dark", hyperlinks=False), (0, 0, 0, indent))
        with self.console.capture() as captured:
            self.console.print(page)
        lines = [line.rstrip() for line in captured.get().splitlines()]
        print("\n".join(line for at, line in enumerate(lines) if line or (at and lines[at - 1])).rstrip())
