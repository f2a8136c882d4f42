"""The signer in another process or on another machine."""
