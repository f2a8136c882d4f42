"""Deployment settings: each format is parsed into entries, and `rules/settings.toml` says what they mean."""
