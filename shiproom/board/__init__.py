"""The read-only page, and the auditor's report. Neither writes to the database or needs the signer."""
