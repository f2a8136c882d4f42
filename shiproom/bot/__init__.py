"""The chat adapters, addressing and routing."""
