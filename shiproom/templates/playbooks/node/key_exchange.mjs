import crypto from "node:crypto";

import { x25519 } from "@noble/curves/ed25519.js";
import { ml_kem768 } from "@noble/post-quantum/ml-kem.js";

// One for each handshake. It sends `share`.
export class Client {
  constructor() {
    this.kem = ml_kem768.keygen();
    this.curve = x25519.keygen();
    this.share = Buffer.concat([this.kem.publicKey, this.curve.publicKey]);
  }

  // A reply of the wrong length, or with a weak point, throws.
  finish(reply) {
    const kemSecret = ml_kem768.decapsulate(reply.subarray(0, -32), this.kem.secretKey);
    const curveSecret = x25519.getSharedSecret(this.curve.secretKey, reply.subarray(-32));
    return crypto.createHash("sha256").update(kemSecret).update(curveSecret).digest();
  }
}

export function answer(share) {
  const { cipherText, sharedSecret } = ml_kem768.encapsulate(share.subarray(0, -32));
  const curve = x25519.keygen();
  const curveSecret = x25519.getSharedSecret(curve.secretKey, share.subarray(-32));
  const secret = crypto.createHash("sha256").update(sharedSecret).update(curveSecret).digest();
  return { reply: Buffer.concat([cipherText, curve.publicKey]), secret };
}
