"""The scout's look at a forge. It reads no comment, so nothing that is said there can be an order."""
