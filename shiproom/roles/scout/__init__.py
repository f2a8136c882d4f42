"""The scout scans, ranks, opens rooms and keeps the inventory."""
