"""Comments that keep a weak algorithm on purpose, and the rules under which they hold."""
