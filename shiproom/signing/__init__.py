"""Keys, envelopes, change digests, records, the trust policy and the signer."""
