"""Tokens spent, and their list price."""

from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal

from shiproom.llm.providers.spec import VENDORS


@dataclass(frozen=True)
class Usage:
    """One response. Input includes the cached tokens, and output includes thinking."""

    provider: str
    # As the server named it, which may differ from the name that was asked for.
    model: str
    input_tokens: int
    output_tokens: int
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0
    # The server reported no usage, so the counts come from the length of the text.
    estimated: bool = False

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def cost(self) -> Decimal | None:
        """In US dollars, from the price list that ships with `genai-prices`. None when unknown."""
        import genai_prices

        price_list = VENDORS[self.provider].price_list
        if self.estimated or not price_list:
            return None
        counts = genai_prices.Usage(
            input_tokens=self.input_tokens,
            output_tokens=self.output_tokens,
            cache_read_tokens=self.cache_read_tokens,
            cache_write_tokens=self.cache_write_tokens,
        )
        try:
            return genai_prices.calc_price(counts, self.model, provider_id=price_list).total_price
        except (LookupError, ValueError):
            return None


def models_in(usage: Iterable[Usage]) -> str:
    """Whoever really answered, in the server's own words."""
    return ", ".join(dict.fromkeys(f"{item.provider}:{item.model}" for item in usage))


def format_cost(cost: Decimal | None) -> str:
    if cost is None:
        return "unknown"
    return "under $0.01" if 0 < cost < Decimal("0.01") else f"${cost:,.2f}"
