"""The template reader, and the default template, prompts, messages and example as data."""
