import crypto from "node:crypto";

const WINDOW_SECONDS = 300;

// Store the halves with `export`, as PKCS #8 and SPKI.
export const newKey = () => crypto.generateKeyPairSync("ml-dsa-65");

const stamped = (timestamp, body) => Buffer.concat([Buffer.from(`event-v2.${timestamp}.`), body]);

export function sign(oldKey, key, body, now) {
  // shiproom: dual-sign until SUNSET_DATE
  const v1 = crypto.sign("sha256", body, oldKey);
  return { v1, v2: crypto.sign(null, stamped(now, body), key), timestamp: now };
}

export function verify(oldPublic, publicKey, body, { v1, v2, timestamp }, now) {
  if (!v1 || !v2 || !Number.isSafeInteger(timestamp) || Math.abs(now - timestamp) > WINDOW_SECONDS) return false;
  // shiproom: dual-sign until SUNSET_DATE
  const oldHolds = crypto.verify("sha256", body, oldPublic, v1);
  return oldHolds && crypto.verify(null, stamped(timestamp, body), publicKey, v2);
}
