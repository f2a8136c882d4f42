"""Card payments for merchants."""
