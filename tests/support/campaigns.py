"""Services that share one classical TLS setting."""

import re

CURRENT, OLD = "nginx:1.29", "nginx:1.22"


def tls_service(name, image=CURRENT):
    return {
        "Dockerfile": f"FROM {image}\nCOPY nginx.conf /etc/nginx/conf.d/default.conf\n",
        "nginx.conf": f"server {{\n    listen 443 ssl;\n    server_name {name}.example.com;\n"
        "    ssl_protocols TLSv1.2 TLSv1.3;\n    ssl_ecdh_curve X25519:prime256v1;\n}\n",
    }


def add_tls_services(rig, names, image=CURRENT, **settings):
    for name in names:
        rig.add_repo(
            name, tls_service(name, image), **{"test": "grep -q ssl_ecdh_curve nginx.conf", **settings}
        )


def ship_order(card):
    """The words that a campaign's card gives the lead."""
    return re.findall(r"to ship \w+, write `([^`]+)`", card)[-1]
