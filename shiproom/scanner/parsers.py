"""Tree-sitter parsers, by language name."""

from functools import cache
from importlib import import_module
from pathlib import PurePosixPath

from tree_sitter import Language, Parser, Tree

SUFFIXES = {
    **dict.fromkeys((".py", ".pyw"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs", ".jsx"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".tsx": "tsx",
    ".go": "go",
    ".java": "java",
}


def language_of(path: str) -> str | None:
    return SUFFIXES.get(PurePosixPath(path).suffix.lower())


@cache
def grammar(language: str) -> Language:
    if language in ("typescript", "tsx"):
        return Language(getattr(import_module("tree_sitter_typescript"), f"language_{language}")())
    return Language(import_module(f"tree_sitter_{language}").language())


def parse(language: str, source: bytes) -> Tree:
    """Safe from any thread: each call has its own parser."""
    return Parser(grammar(language)).parse(source)
