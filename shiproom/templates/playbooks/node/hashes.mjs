import crypto from "node:crypto";

export const digest = (data) => `sha256:${crypto.createHash("sha256").update(data).digest("hex")}`;

export const tag = (key, data) => crypto.createHmac("sha256", key).update(data).digest("hex");

export function matches(data, stored) {
  return stored.includes(":") ? equal(digest(data), stored) : matchesUnlabelled(data, stored);
}

function equal(made, stored) {
  const [first, second] = [Buffer.from(made), Buffer.from(stored)];
  return first.length === second.length && crypto.timingSafeEqual(first, second);
}

// shiproom: legacy-read until SUNSET_DATE
function matchesUnlabelled(data, stored) {
  return equal(crypto.createHash("sha1").update(data).digest("hex"), stored);
}
