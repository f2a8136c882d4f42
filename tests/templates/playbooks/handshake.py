"""Prints the key share that the Python playbook's server picks for a default client."""

import contextlib
import ssl

from hybrid_tls import server_context

to_server, to_client = ssl.MemoryBIO(), ssl.MemoryBIO()
client = ssl.create_default_context(cafile="cert.pem").wrap_bio(
    to_client, to_server, server_hostname="localhost"
)
server = server_context("cert.pem", "key.pem").wrap_bio(to_server, to_client, server_side=True)
for side in (client, server):
    with contextlib.suppress(ssl.SSLWantReadError):
        side.do_handshake()
hello = to_client.read()
to_client.write(hello)
client.do_handshake()
server.do_handshake()

# The extensions of a ServerHello follow two headers, a version, a random, a session id and five more bytes.
extensions = hello[49 + hello[43] :]
while extensions[:2] != b"\x00\x33":
    extensions = extensions[4 + int.from_bytes(extensions[2:4], "big") :]
print(extensions[4:6].hex())
