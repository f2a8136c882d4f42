"""`shiproom probe`."""

import json
from typing import Annotated, Literal

import typer


def probe(
    endpoints: Annotated[list[str], typer.Argument(metavar="HOST:PORT...", help="TLS or SSH servers.")],
    output: Annotated[
        Literal["table", "json", "cbom"], typer.Option("--format", help="How to print the results.")
    ] = "table",
    timeout: Annotated[float, typer.Option(min=0.1, max=600, help="Seconds for each connection.")] = 5,
    cbom_version: Annotated[Literal["1.7", "1.6"], typer.Option(help="The CycloneDX version.")] = "1.7",
    fail_on: Annotated[
        Literal["classical"] | None, typer.Option(help="Exit with 1 if an endpoint is classical.")
    ] = None,
) -> None:
    """Ask live endpoints which key exchange they negotiate. Exits with 2 if one is inconclusive.

    Example: shiproom probe payments.example.com:443 git.example.com:22
    """
    from shiproom.probe import Address, probe_all
    from shiproom.probe.output import to_cbom, to_table

    results = probe_all([Address.parse(endpoint) for endpoint in endpoints], timeout)
    if output == "table":
        print(to_table(results))
    elif output == "cbom":
        print(json.dumps(to_cbom(results, cbom_version), indent=2))
    else:
        print(json.dumps({"format": 1, "endpoints": [result.to_json() for result in results]}, indent=2))
    statuses = {result.status for result in results}
    raise typer.Exit(1 if fail_on in statuses else 2 if "inconclusive" in statuses else 0)
