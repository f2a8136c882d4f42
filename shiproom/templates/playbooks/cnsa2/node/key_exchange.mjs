import { ml_kem1024 } from "@noble/post-quantum/ml-kem.js";

// One for each handshake. It sends `share`.
export class Client {
  constructor() {
    this.kem = ml_kem1024.keygen();
    this.share = Buffer.from(this.kem.publicKey);
  }

  finish(reply) {
    return Buffer.from(ml_kem1024.decapsulate(reply, this.kem.secretKey));
  }
}

export function answer(share) {
  const { cipherText, sharedSecret } = ml_kem1024.encapsulate(share);
  return { reply: Buffer.from(cipherText), secret: Buffer.from(sharedSecret) };
}
