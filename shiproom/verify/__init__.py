"""All that an auditor must trust. It holds no private key, and uses no network or database."""
