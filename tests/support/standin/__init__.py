"""A stand-in for Mattermost on loopback: the REST calls and the event socket that shiproom uses.

The contract suite in tests/mattermost runs on this and on a real server, which keeps the two alike.
"""

from tests.support.standin.server import StandIn

__all__ = ["StandIn"]
