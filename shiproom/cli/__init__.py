"""Commands: parse, call, print."""

# These start without Typer.
SELF_PARSING = ("judge", "scan")
