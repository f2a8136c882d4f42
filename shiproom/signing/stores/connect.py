"""Opens the store that a URI names. Its SDK is loaded only here, and only when it is needed."""

from pathlib import Path

from shiproom.errors import Unavailable
from shiproom.signing.stores.pin import Pin
from shiproom.signing.stores.protocol import KeyStore
from shiproom.signing.stores.uri import StoreUri, TokenUri


def open_store(uri: StoreUri, refused_pins: Path | None = None) -> KeyStore:
    """`refused_pins` is a folder in which to note a PIN file that a token has refused."""
    try:
        if isinstance(uri, TokenUri):
            from shiproom.signing.stores.pkcs11_token import Pkcs11Token

            return Pkcs11Token(uri, Pin(uri, refused_pins))
        from shiproom.signing.stores.aws_kms import AwsKms

        return AwsKms(uri)
    except ImportError:
        extra = "pkcs11" if isinstance(uri, TokenUri) else "aws"
        raise Unavailable(
            f"To use {uri.name}, the signer needs the extra `{extra}`. In shiproom's checkout, run: "
            f"pip install '.[{extra}]'"
        ) from None
