"""All that touches a private key: the signer, its ledger and its administration."""
