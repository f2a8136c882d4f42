"""The read-only page and the auditor's report."""
