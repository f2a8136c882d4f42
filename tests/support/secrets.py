"""Secrets of many shapes, made up here, to plant in a file and to look for afterwards."""

import random
import string
from base64 import b64encode


def made_up(seed, length=28, alphabet=string.ascii_letters + string.digits):
    return "".join(random.Random(seed).choices(alphabet, k=length))


def key_lines(seed):
    return [b64encode(random.Random(f"{seed}{line}").randbytes(48)).decode() for line in range(9)]


def planted(place):
    """Lines of Python, each with the secret that it holds. Another `place` gives other secrets."""
    letters, figures = string.ascii_lowercase, string.hexdigits[:16]
    shapes = {
        'MAC = hmac.new(b"{}", b"", "sha256")': made_up(f"{place}mac", 14, letters),
        'REMOTE = "https://{}@git.invalid/shop.git"': made_up(f"{place}url", 20, figures),
        'DSN = "postgres://app:{}@db.invalid/shop"': made_up(f"{place}dsn", 12),
        'CLOUD = "AKIA{}"': made_up(f"{place}aws", 16, string.ascii_uppercase),
        'FORGE = "ghp_{}"': made_up(f"{place}forge", 36),
        'SESSION = "eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.{}"': made_up(f"{place}jwt"),
        'HEADERS = dict(Authorization="Bearer 7{}")': made_up(f"{place}bearer"),
        'db_password = "{}"': made_up(f"{place}password", 11, letters),
        'AES_KEY = bytes.fromhex("{}")': made_up(f"{place}aes", 32, figures),
        'SIGNING = os.environ.get("SIGNING_SECRET", "{}")': made_up(f"{place}default", 13, letters),
        'HOOK = "https://chat.invalid/hooks/{}"': made_up(f"{place}hook", 26, letters),
        'VENDOR = "{}"': f"q7Zp2Lm9Xc4V{made_up(f'{place}vendor', 20)}",
    }
    return {shape.format(secret): secret for shape, secret in shapes.items()}


def leaked(secrets, text):
    """Ten characters of a secret are a leak too."""
    return [secret for secret in secrets if secret[:10] in text or secret[-10:] in text]
