// HPKE base mode (RFC 9180) with the MLKEM768-X25519 KEM, HKDF-SHA256 and AES-256-GCM. Change no constant.
import crypto from "node:crypto";

const SUITE = Buffer.from("HPKE-v1HPKE\x64\x7a\x00\x01\x00\x02", "latin1");
const KEM_LABEL = Buffer.from("5c2e2f2f5e5c", "hex");
const NONE = Buffer.alloc(0);

const join = (...parts) => Buffer.concat(parts.map((part) => Buffer.from(part)));
const hmac = (key, data) => crypto.createHmac("sha256", key).update(data).digest();
const extract = (salt, label, input) => hmac(salt, join(SUITE, label, input));
const expand = (secret, label, info, size) => hmac(secret, join([0, size], SUITE, label, info, [1])).subarray(0, size);
const raw = (curveKey) => Buffer.from(curveKey.export({ format: "jwk" }).x, "base64url");

function schedule(kemSecret, curveSecret, ephemeral, receiver, info) {
  const shared = crypto.hash("sha3-256", join(kemSecret, curveSecret, ephemeral, raw(receiver), KEM_LABEL), "buffer");
  const context = join([0], extract(NONE, "psk_id_hash", NONE), extract(NONE, "info_hash", info));
  const secret = extract(shared, "secret", NONE);
  return [expand(secret, "key", context, 32), expand(secret, "base_nonce", context, 12)];
}

// Store each half with `export`, as PKCS #8 or SPKI.
export function newKey() {
  const [kem, curve] = [crypto.generateKeyPairSync("ml-kem-768"), crypto.generateKeyPairSync("x25519")];
  return {
    privateKey: { kem: kem.privateKey, curve: curve.privateKey },
    publicKey: { kem: kem.publicKey, curve: curve.publicKey },
  };
}

export function seal({ kem, curve }, plaintext, info) {
  const { sharedKey, ciphertext } = crypto.encapsulate(kem);
  const { privateKey, publicKey } = crypto.generateKeyPairSync("x25519");
  const curveSecret = crypto.diffieHellman({ privateKey, publicKey: curve });
  const [key, nonce] = schedule(sharedKey, curveSecret, raw(publicKey), curve, info);
  const cipher = crypto.createCipheriv("aes-256-gcm", key, nonce);
  return join(ciphertext, raw(publicKey), cipher.update(plaintext), cipher.final(), cipher.getAuthTag());
}

export function unseal({ kem, curve }, sealed, info) {
  if (sealed.length < 1136) throw new Error("the message is cut short");
  const ephemeral = sealed.subarray(1088, 1120);
  const jwk = { kty: "OKP", crv: "X25519", x: ephemeral.toString("base64url") };
  const publicKey = crypto.createPublicKey({ key: jwk, format: "jwk" });
  const curveSecret = crypto.diffieHellman({ privateKey: curve, publicKey });
  const kemSecret = crypto.decapsulate(kem, sealed.subarray(0, 1088));
  const [key, nonce] = schedule(kemSecret, curveSecret, ephemeral, curve, info);
  const decipher = crypto.createDecipheriv("aes-256-gcm", key, nonce).setAuthTag(sealed.subarray(-16));
  return join(decipher.update(sealed.subarray(1120, -16)), decipher.final());
}
