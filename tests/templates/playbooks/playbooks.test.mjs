import assert from "node:assert/strict";
import crypto from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import test from "node:test";
import tls from "node:tls";

import * as aes from "./aes256.mjs";
import * as dual from "./dual_signatures.mjs";
import * as hashes from "./hashes.mjs";
import { createServer } from "./hybrid_tls.mjs";
import * as wrapping from "./key_wrapping.mjs";
import * as format from "./versioned_format.mjs";

const [secret, info] = [Buffer.from("secret"), Buffer.from("info")];

function checkSealing({ seal, unseal }, sealingKey, openingKey) {
  const sealed = seal(sealingKey, secret, info);
  assert.deepEqual(unseal(openingKey, sealed, info), secret);
  assert.throws(() => unseal(openingKey, sealed, Buffer.from("other")));
  assert.throws(() => unseal(openingKey, sealed.subarray(0, 20), info));
  sealed[sealed.length - 1] ^= 1;
  assert.throws(() => unseal(openingKey, sealed, info));
}

test("key wrapping", () => {
  const { privateKey, publicKey } = wrapping.newKey();
  checkSealing(wrapping, publicKey, privateKey);
  const [kem, curve] = ["peer-kem.pem", "peer-curve.pem"].map((name) => crypto.createPublicKey(fs.readFileSync(name)));
  fs.writeFileSync("sealed", wrapping.seal({ kem, curve }, secret, info));
});

test("AES-256", () => {
  const key = aes.newKey();
  checkSealing(aes, key, key);
  assert.throws(() => aes.seal(key.subarray(16), secret, info));
});

test("dual signatures", () => {
  const [old, key] = [crypto.generateKeyPairSync("ec", { namedCurve: "P-256" }), dual.newKey()];
  const signed = dual.sign(old.privateKey, key.privateKey, secret, 1000);
  const holds = (changes, now) => dual.verify(old.publicKey, key.publicKey, secret, { ...signed, ...changes }, now);
  assert(crypto.verify("sha256", secret, old.publicKey, signed.v1));
  assert(holds({}, 1300) && !holds({}, 1301) && !holds({}, 699));
  assert(!holds({ v1: undefined }, 1000) && !holds({ v2: undefined }, 1000));
  assert(!holds({ timestamp: 2000 }, 2000));
});

test("versioned format", () => {
  const [key, old] = [aes.newKey(), crypto.generateKeyPairSync("rsa", { modulusLength: 2048 })];
  const read = (record) => format.read(aes.unseal.bind(null, key), () => old.privateKey, record);
  const record = format.write(aes.seal.bind(null, key), secret);
  const earlier = crypto.publicEncrypt({ key: old.publicKey, oaepHash: "sha256" }, secret).toString("base64");
  assert.deepEqual([read(record), read(earlier)], [secret, secret]);
  assert.throws(() => read(`v3${record.slice(2)}`), /unknown record version v3/);
});

test("hashes", () => {
  assert.match(hashes.digest("abc"), /^sha256:ba7816bf/);
  assert.match(hashes.tag("Jefe", "what do ya want for nothing?"), /^5bdcc146/);
  for (const stored of [hashes.digest("abc"), "a9993e364706816aba3e25717850c26c9cd0d89d"]) {
    assert(hashes.matches("abc", stored) && !hashes.matches("abd", stored));
  }
});

test("hybrid TLS", async (context) => {
  const ca = fs.readFileSync("cert.pem");
  const server = createServer(ca, fs.readFileSync("key.pem"), (socket) => socket.end()).listen(0, "127.0.0.1");
  context.after(() => server.close());
  await once(server, "listening");
  for (const ecdhCurve of ["X25519MLKEM768", "prime256v1"]) {
    const client = tls.connect({ host: "127.0.0.1", port: server.address().port, servername: "localhost", ca, ecdhCurve });
    await once(client, "secureConnect");
    assert.equal(client.getProtocol(), "TLSv1.3");
    client.destroy();
  }
});
