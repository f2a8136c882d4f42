import hashlib
import hmac


def digest(data: bytes) -> str:
    return "sha256:" + hashlib.sha256(data).hexdigest()


def tag(key: bytes, data: bytes) -> str:
    return hmac.new(key, data, hashlib.sha256).hexdigest()


def matches(data: bytes, stored: str) -> bool:
    if ":" in stored:
        return hmac.compare_digest(digest(data).encode(), stored.encode())
    return matches_unlabelled(data, stored)


# shiproom: legacy-read until SUNSET_DATE
def matches_unlabelled(data: bytes, stored: str) -> bool:
    return hmac.compare_digest(hashlib.sha1(data).hexdigest().encode(), stored.encode())
