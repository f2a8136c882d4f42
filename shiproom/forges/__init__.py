"""Gitea, GitHub and GitLab behind one protocol. Only a repository with a `forge` loads the adapters."""
