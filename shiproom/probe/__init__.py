"""Asks a live TLS or SSH endpoint what it negotiates. It sends no request and no credential."""

from shiproom.address import Address
from shiproom.probe.result import ProbeResult
from shiproom.probe.run import probe, probe_all

__all__ = ["Address", "ProbeResult", "probe", "probe_all"]
