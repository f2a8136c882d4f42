"""The verifier, the pre-receive hook, its installer and judge."""
