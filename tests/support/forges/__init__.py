"""Stand-ins for GitHub and GitLab, and ways to act as a person on any forge."""
