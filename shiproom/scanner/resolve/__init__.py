"""What an expression can hold, worked out on demand and only as far as a rule asks."""
