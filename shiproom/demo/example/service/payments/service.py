"""Save a card, then charge it."""

import json

from . import receipts
from .records import Records
from .vault import Vault
from .webhooks import Webhooks


class Service:
    def __init__(self, keys, deliver):
        """`deliver(body, headers)` sends an event to the merchant."""
        self.vault, self.records, self.webhooks = Vault(keys), Records(keys), Webhooks(keys)
        self.deliver = deliver
        self.cards = {}
        self.ledger = []

    def save_card(self, customer, card_number):
        self.cards[customer] = self.vault.seal(customer, card_number)

    def charge(self, customer, cents, currency):
        """Record the payment, tell the merchant and return the receipt."""
        if cents <= 0:
            raise ValueError("the amount must be positive")
        card_number = self.vault.open(customer, self.cards[customer])
        payment = {
            "id": len(self.ledger) + 1,
            "cents": cents,
            "currency": currency,
            "last4": card_number[-4:],
        }
        self.ledger.append(self.records.seal(payment))
        body = json.dumps({"type": "payment.succeeded", "payment": payment}).encode()
        self.deliver(body, self.webhooks.sign(body))
        return receipts.render(payment)
