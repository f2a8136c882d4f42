"""The pre-receive hook, its installer and `judge`."""
