import crypto from "node:crypto";

const INFO = Buffer.from("record-v2");

// `seal(plaintext, info)` is the new algorithm, with its key.
export const write = (seal, plaintext) => `v2.${seal(plaintext, INFO).toString("base64")}`;

export function read(unseal, loadOldKey, record) {
  // Old records are bare base64, which has no full stop.
  if (!record.includes(".")) return decryptOld(loadOldKey(), Buffer.from(record, "base64"));
  if (!record.startsWith("v2.")) throw new Error(`unknown record version ${record.split(".")[0]}`);
  return unseal(Buffer.from(record.slice(3), "base64"), INFO);
}

// shiproom: legacy-read until SUNSET_DATE
function decryptOld(key, sealed) {
  return crypto.privateDecrypt({ key, oaepHash: "sha256" }, sealed);
}
