"""A stand-in for AWS KMS on loopback. Requests and replies are held against the SDK's own service model."""

import hmac
import json
import os
import re
import uuid
from base64 import b64decode, b64encode
from dataclasses import dataclass
from functools import cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import botocore.session
from botocore.validate import validate_parameters
from cryptography.hazmat.primitives.asymmetric import ed25519, mldsa
from cryptography.hazmat.primitives.serialization import Encoding, PublicFormat

ACCESS_KEY, SECRET_KEY, SESSION_TOKEN = "stand-in-id", "stand-in-secret-key", "stand-in-session-token"
# For each key spec: its usage, its algorithm and how to make one.
SPECS = {
    "ML_DSA_65": ("SIGN_VERIFY", "ML_DSA_SHAKE_256", mldsa.MLDSA65PrivateKey.generate),
    "ML_DSA_87": ("SIGN_VERIFY", "ML_DSA_SHAKE_256", mldsa.MLDSA87PrivateKey.generate),
    "ECC_NIST_EDWARDS25519": ("SIGN_VERIFY", "ED25519_SHA_512", ed25519.Ed25519PrivateKey.generate),
    "HMAC_256": ("GENERATE_VERIFY_MAC", "HMAC_SHA_256", lambda: os.urandom(32)),
}
# Any action may give these, so the model does not list them.
COMMON_ERRORS = ("ValidationException", "ThrottlingException", "AccessDeniedException")
COMMON_ERRORS += ("UnrecognizedClientException",)


@cache
def service_model():
    return botocore.session.Session().get_service_model("kms")


class KmsError(Exception):
    pass


@dataclass
class KmsKey:
    arn: str
    spec: str
    description: str
    secret: object
    state: str = "Enabled"


class Kms:
    def __init__(self):
        self.keys, self.aliases, self.calls = {}, {}, []
        # By action: the error to give, or "hang up", or "wrong".
        self.faults = {}
        # How many look-ups still miss a new alias.
        self.lag = 0
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), KmsHandler)
        self._server.kms = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        self.uri = f"aws-kms://eu-west-1?endpoint={self.url}"
        self.env = {
            "AWS_ACCESS_KEY_ID": ACCESS_KEY,
            "AWS_SECRET_ACCESS_KEY": SECRET_KEY,
            "AWS_SESSION_TOKEN": SESSION_TOKEN,
            "AWS_CONFIG_FILE": os.devnull,
            "AWS_SHARED_CREDENTIALS_FILE": os.devnull,
            # Whatever would go to the instance's metadata service, or to the real KMS, comes here.
            "AWS_EC2_METADATA_SERVICE_ENDPOINT": self.url,
            "AWS_ENDPOINT_URL": self.url,
            "no_proxy": "127.0.0.1",
        }

    def __enter__(self):
        Thread(target=self._server.serve_forever, args=(0.02,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def enabled(self):
        return [key for key in self.keys.values() if key.state == "Enabled"]

    def answer(self, action, request):
        model = service_model().operation_model(action)
        try:
            for name, value in request.items():
                shape = model.input_shape.members[name]
                value = request[name] = b64decode(value) if shape.type_name == "blob" else value
                # The SDK checks no upper limit, pattern or choice.
                size, rules = value if isinstance(value, int) else len(value), shape.metadata
                if size > rules.get("max", size) or value not in rules.get("enum", [value]):
                    raise KmsError("ValidationException")
                if "pattern" in rules and not re.fullmatch(rules["pattern"], value):
                    raise KmsError("ValidationException")
            if self.faults.get(action, "wrong") != "wrong":
                raise KmsError(self.faults[action])
            reply = getattr(self, botocore.xform_name(action))(**request)
        except KmsError as error:
            assert str(error) in (*COMMON_ERRORS, *(shape.name for shape in model.error_shapes))
            raise
        if model.output_shape:
            validate_parameters(reply, model.output_shape)
        return reply

    def create_key(self, KeySpec, KeyUsage, Description=""):
        usage, _, generate = SPECS[KeySpec]
        if KeyUsage != usage:
            raise KmsError("ValidationException")
        arn = f"arn:aws:kms:eu-west-1:111122223333:key/{uuid.uuid4()}"
        self.keys[arn] = KmsKey(arn, KeySpec, Description, generate())
        return self.describe_key(arn)

    def create_alias(self, AliasName, TargetKeyId):
        if not AliasName.startswith("alias/") or AliasName.startswith("alias/aws/"):
            raise KmsError("InvalidAliasNameException")
        if AliasName in self.aliases:
            raise KmsError("AlreadyExistsException")
        self.aliases[AliasName] = self._key(TargetKeyId, by_alias=False).arn
        return {}

    def describe_key(self, KeyId):
        key = self._key(KeyId)
        return {"KeyMetadata": {"KeyId": key.arn.rpartition("/")[2], "Arn": key.arn, "KeyState": key.state}}

    def get_public_key(self, KeyId):
        public = self._usable(KeyId).secret.public_key()
        return {"PublicKey": public.public_bytes(Encoding.DER, PublicFormat.SubjectPublicKeyInfo)}

    def sign(self, KeyId, Message, SigningAlgorithm, MessageType="RAW"):
        key = self._usable(KeyId, SigningAlgorithm)
        secret = SPECS[key.spec][2]() if self.faults.get("Sign") else key.secret
        if MessageType == "RAW":
            return {"Signature": secret.sign(Message)}
        if (MessageType, len(Message), SigningAlgorithm) != ("EXTERNAL_MU", 64, "ML_DSA_SHAKE_256"):
            raise KmsError("ValidationException")
        return {"Signature": secret.sign_mu(Message)}

    def generate_mac(self, KeyId, Message, MacAlgorithm):
        secret = self._usable(KeyId, MacAlgorithm).secret
        return {"Mac": hmac.digest(b"" if self.faults.get("GenerateMac") else secret, Message, "sha256")}

    def schedule_key_deletion(self, KeyId, PendingWindowInDays=30):
        key = self._key(KeyId, by_alias=False)
        if not 7 <= PendingWindowInDays <= 30:
            raise KmsError("ValidationException")
        if key.state == "PendingDeletion":
            raise KmsError("KMSInvalidStateException")
        key.state = "PendingDeletion"
        return {"KeyId": key.arn, "KeyState": key.state}

    def _key(self, name, by_alias=True):
        if name in self.aliases and self.lag:
            self.lag -= 1
            raise KmsError("NotFoundException")
        if (
            key := self.keys.get(self.aliases.get(name) if by_alias and name in self.aliases else name)
        ) is None:
            raise KmsError("NotFoundException")
        return key

    def _usable(self, name, algorithm=None):
        key = self._key(name)
        if key.state != "Enabled":
            raise KmsError("DisabledException" if key.state == "Disabled" else "KMSInvalidStateException")
        if algorithm not in (None, SPECS[key.spec][1]):
            raise KmsError("InvalidKeyUsageException")
        return key


class KmsHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        kms, action = self.server.kms, self.headers["X-Amz-Target"].removeprefix("TrentService.")
        request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        kms.calls.append(action)
        if kms.faults.get(action) == "hang up":
            return
        try:
            if f"Credential={ACCESS_KEY}/" not in self.headers["Authorization"]:
                raise KmsError("UnrecognizedClientException")
            self._send(200, kms.answer(action, request))
        except KmsError as error:
            # As AWS does when it refuses a request's signature, the message quotes the headers.
            self._send(400, {"__type": str(error), "message": str(self.headers)})

    def do_GET(self):
        self.server.kms.calls.append("instance metadata")
        self._send(404, {})

    do_PUT = do_GET

    def _send(self, status, reply):
        body = json.dumps(reply, default=lambda blob: b64encode(blob).decode()).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/x-amz-json-1.1")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
