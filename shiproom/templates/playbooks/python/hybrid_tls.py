import ssl


def server_context(certificate_file: str, key_file: str) -> ssl.SSLContext:
    """OpenSSL 3.5 prefers X25519MLKEM768, unless `set_ecdh_curve` or a maximum of TLS 1.2 is set."""
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    context.minimum_version = ssl.TLSVersion.TLSv1_2
    context.load_cert_chain(certificate_file, key_file)
    return context
