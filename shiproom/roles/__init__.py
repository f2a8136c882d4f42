"""The four agents, their life cycle, their contracts and their tools."""
