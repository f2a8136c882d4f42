import crypto from "node:crypto";

import { seal } from "./key_wrapping_sync.mjs";

// The format's version and the sealed data. `newKey`, beside `seal`, makes every new key.
export function encryptTo(recipient, plaintext) {
  if (recipient.version === "v2") return ["v2", seal(recipient.key, plaintext, Buffer.from("record-v2"))];
  if (recipient.version !== "v1") throw new Error(`unknown key version ${recipient.version}`);
  // shiproom: fallback until SUNSET_DATE
  return ["v1", crypto.publicEncrypt({ key: recipient.key, oaepHash: "sha256" }, plaintext)];
}
