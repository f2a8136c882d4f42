"""The loop that a model works in, its tools and its providers. It knows no agent."""
