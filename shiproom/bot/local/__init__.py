"""Local rooms: chat in the workspace's own database."""
