"""Receipts. The fingerprint lets two people check that they hold the same one."""

import hashlib


def fingerprint(text):
    return hashlib.sha1(text.encode()).hexdigest()


def render(payment):
    text = (
        f"Payment {payment['id']}\n"
        f"Amount: {payment['cents'] // 100}.{payment['cents'] % 100:02} {payment['currency']}\n"
        f"Card: ending in {payment['last4']}\n"
    )
    return f"{text}Fingerprint: {fingerprint(text)}\n"
