"""The database: findings, jobs, the inbox, the outbox, leases and events."""
