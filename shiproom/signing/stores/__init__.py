"""Key stores: PKCS #11 tokens and AWS KMS, which make keys and sign without handing the keys out."""
