"""Variables that the programs we start do not inherit."""

# They open the signing keys in AWS KMS. A token's PIN is never in the environment.
KEY_STORE_CREDENTIALS = (
    "AWS_ACCESS_KEY_ID",
    "AWS_SECRET_ACCESS_KEY",
    "AWS_SESSION_TOKEN",
    "AWS_SECURITY_TOKEN",
    "AWS_CONTAINER_AUTHORIZATION_TOKEN",
)
