"""Model providers and budgets."""
