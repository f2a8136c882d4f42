"""What every layer shares about chat: posts, the protocol, mentions and the order grammar."""
