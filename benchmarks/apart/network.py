"""Machines as network namespaces, joined by a bridge in one more. None has a route to anything else."""

import secrets
import subprocess
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

# The hub has the bridge, and runs the database, the chat server and Git.
ADDRESSES = {"hub": "10.77.0.1", "signer": "10.77.0.2", "one": "10.77.0.11", "two": "10.77.0.12"}


@dataclass(frozen=True)
class Network:
    prefix: str

    def on(self, machine: str) -> list[str]:
        """The words that run a command there."""
        return ["ip", "netns", "exec", self.prefix + machine]

    def cut(self, machine: str) -> None:
        """Packets vanish. Neither end sees its link go down."""
        self.ip("hub", f"link set dev to-{machine} nomaster")

    def join(self, machine: str) -> None:
        self.ip("hub", f"link set dev to-{machine} master br0 up")

    def ip(self, machine: str, words: str) -> None:
        subprocess.run(["ip", "-n", self.prefix + machine, *words.split()], check=True)


@contextmanager
def new_network() -> Iterator[Network]:
    network = Network(f"shiproom-{secrets.token_hex(3)}-")
    with ExitStack() as stack:
        for machine, address in ADDRESSES.items():
            name, device = network.prefix + machine, "br0" if machine == "hub" else "eth0"
            subprocess.run(["ip", "netns", "add", name], check=True)
            stack.callback(subprocess.run, ["ip", "netns", "delete", name], check=True)
            if machine == "hub":
                # Left alone, a bridge takes its address from a port, and would change it at a cut.
                network.ip("hub", "link add name br0 address 02:00:00:00:00:01 type bridge")
            else:
                network.ip("hub", f"link add name to-{machine} type veth peer name eth0 netns {name}")
                network.join(machine)
            network.ip(machine, f"address add {address}/24 dev {device}")
            for each in ("lo", device):
                network.ip(machine, f"link set dev {each} up")
        yield network
