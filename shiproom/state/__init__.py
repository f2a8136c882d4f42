"""The database, the job engine, the inbox, leases and events."""
