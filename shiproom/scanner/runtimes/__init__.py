"""Whether code that uses TLS or SSH with its defaults offers a hybrid, going by what its repository pins."""
