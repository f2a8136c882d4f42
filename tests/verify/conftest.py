from tests.support.forgery import forge, scoped

__all__ = ["forge", "scoped"]
