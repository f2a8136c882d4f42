"""What an operator does with the root key: gating a repository, recovery and rotation."""
