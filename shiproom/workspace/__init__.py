"""Creating, opening, checking and backing up a workspace."""
