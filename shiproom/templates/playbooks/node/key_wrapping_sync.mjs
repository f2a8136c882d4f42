import crypto from "node:crypto";

import { ml_kem768_x25519 } from "@noble/post-quantum/hybrid.js";

const CUT = ml_kem768_x25519.lengths.cipherText;

// Both halves are bytes to store.
export function newKey() {
  const { secretKey, publicKey } = ml_kem768_x25519.keygen();
  return { privateKey: secretKey, publicKey };
}

// Each message has a secret of its own, so the nonce can be derived with the key.
function derive(secret, info) {
  const bytes = Buffer.from(crypto.hkdfSync("sha256", secret, "", info, 44));
  return [bytes.subarray(0, 32), bytes.subarray(32)];
}

export function seal(publicKey, plaintext, info) {
  const { cipherText, sharedSecret } = ml_kem768_x25519.encapsulate(publicKey);
  const cipher = crypto.createCipheriv("aes-256-gcm", ...derive(sharedSecret, info));
  return Buffer.concat([cipherText, cipher.update(plaintext), cipher.final(), cipher.getAuthTag()]);
}

export function unseal(privateKey, sealed, info) {
  const secret = ml_kem768_x25519.decapsulate(sealed.subarray(0, CUT), privateKey);
  const [key, nonce] = derive(secret, info);
  const decipher = crypto.createDecipheriv("aes-256-gcm", key, nonce, { authTagLength: 16 });
  decipher.setAuthTag(sealed.subarray(CUT).subarray(-16));
  return Buffer.concat([decipher.update(sealed.subarray(CUT, -16)), decipher.final()]);
}
