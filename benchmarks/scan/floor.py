"""The least that a scanner with a parser can do: parse each file that mentions cryptography."""

import sys
from importlib import import_module
from pathlib import Path

from tree_sitter import Language, Parser

GRAMMARS = {".py": "python", ".js": "javascript", ".go": "go"}
WORDS = b"crypto hashlib hmac md5 sha1 rsa dsa ecdh 25519 rc4 aes diffie jwt ssl tls ssh".split()

if __name__ == "__main__":
    parsers = {
        suffix: Parser(Language(import_module(f"tree_sitter_{name}").language()))
        for suffix, name in GRAMMARS.items()
    }
    for path in Path(sys.argv[1]).rglob("*"):
        if path.suffix in parsers and path.is_file():
            code = path.read_bytes()
            lower = code.lower()
            if "--everything" in sys.argv or any(word in lower for word in WORDS):
                parsers[path.suffix].parse(code)
