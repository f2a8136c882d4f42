import crypto from "node:crypto";

import { ml_dsa65 } from "@noble/post-quantum/ml-dsa.js";

const WINDOW_SECONDS = 300;

// Both halves are bytes to store.
export function newKey() {
  const { secretKey, publicKey } = ml_dsa65.keygen();
  return { privateKey: secretKey, publicKey };
}

const stamped = (timestamp, body) => Buffer.concat([Buffer.from(`event-v2.${timestamp}.`), body]);

export function sign(oldKey, key, body, now) {
  // shiproom: dual-sign until SUNSET_DATE
  const v1 = crypto.sign("sha256", body, oldKey);
  return { v1, v2: ml_dsa65.sign(stamped(now, body), key), timestamp: now };
}

export function verify(oldPublic, publicKey, body, { v1, v2, timestamp }, now) {
  if (!v1 || !v2 || !Number.isSafeInteger(timestamp) || Math.abs(now - timestamp) > WINDOW_SECONDS) return false;
  // shiproom: dual-sign until SUNSET_DATE
  const oldHolds = crypto.verify("sha256", body, oldPublic, v1);
  return oldHolds && ml_dsa65.verify(v2, stamped(timestamp, body), publicKey);
}
