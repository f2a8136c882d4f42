import assert from "node:assert/strict";
import crypto from "node:crypto";
import { once } from "node:events";
import fs from "node:fs";
import test from "node:test";
import tls from "node:tls";

import * as aes from "./aes256.mjs";
import * as builtIn from "./dual_signatures.mjs";
import * as noble from "./dual_signatures_noble.mjs";
import * as hashes from "./hashes.mjs";
import { createServer } from "./hybrid_tls.mjs";
import { Client, answer } from "./key_exchange.mjs";
import * as wrapping from "./key_wrapping.mjs";
import * as wrappingSync from "./key_wrapping_sync.mjs";
import { KEY_EXCHANGES, choose, transcript } from "./negotiation.mjs";
import { encryptTo } from "./rotation.mjs";
import * as format from "./versioned_format.mjs";

const [secret, info] = [Buffer.from("secret"), Buffer.from("info")];

async function checkSealing({ seal, unseal }, sealingKey, openingKey) {
  const sealed = await seal(sealingKey, secret, info);
  assert.deepEqual(await unseal(openingKey, sealed, info), secret);
  await assert.rejects(async () => unseal(openingKey, sealed, Buffer.from("other")));
  await assert.rejects(async () => unseal(openingKey, sealed.subarray(0, 20), info));
  sealed[sealed.length - 1] ^= 1;
  await assert.rejects(async () => unseal(openingKey, sealed, info));
}

test("library: key wrapping", async () => {
  for (const code of [wrapping, wrappingSync]) {
    const { privateKey, publicKey } = await code.newKey();
    await checkSealing(code, publicKey, privateKey);
  }
  fs.writeFileSync("sealed", await wrapping.seal(fs.readFileSync("peer.raw"), secret, info));
});

test("library: key exchange", () => {
  const client = new Client();
  const { reply, secret: agreed } = answer(client.share);
  assert.deepEqual(client.finish(reply), agreed);
  assert.throws(() => client.finish(reply.subarray(1)));
  assert.throws(() => answer(client.share.subarray(1)));
  const forPython = answer(fs.readFileSync("share"));
  fs.writeFileSync("reply", forPython.reply);
  fs.writeFileSync("agreed", forPython.secret);
});

test("library: negotiation", () => {
  const [modern, old] = KEY_EXCHANGES;
  assert.deepEqual([choose(KEY_EXCHANGES, [old, modern]), choose(KEY_EXCHANGES, [old])], [modern, old]);
  assert.throws(() => choose(KEY_EXCHANGES, ["other"]));
  assert.equal(transcript(info).toString(), "\0\0\0\x04info");
});

test("library: rotation", () => {
  const [key, old] = [wrappingSync.newKey(), crypto.generateKeyPairSync("rsa", { modulusLength: 2048 })];
  const [version, sealed] = encryptTo({ version: "v2", key: key.publicKey }, secret);
  assert.deepEqual([version, wrappingSync.unseal(key.privateKey, sealed, Buffer.from("record-v2"))], ["v2", secret]);
  const [, earlier] = encryptTo({ version: "v1", key: old.publicKey }, secret);
  assert.deepEqual(crypto.privateDecrypt({ key: old.privateKey, oaepHash: "sha256" }, earlier), secret);
});

test("AES-256", async () => {
  const key = aes.newKey();
  await checkSealing(aes, key, key);
  assert.throws(() => aes.seal(key.subarray(16), secret, info));
});

for (const [name, dual] of Object.entries({ "built in": builtIn, library: noble })) {
  test(`${name}: dual signatures`, () => {
    const [old, key] = [crypto.generateKeyPairSync("ec", { namedCurve: "P-256" }), dual.newKey()];
    const signed = dual.sign(old.privateKey, key.privateKey, secret, 1000);
    const holds = (changes, now) => dual.verify(old.publicKey, key.publicKey, secret, { ...signed, ...changes }, now);
    assert(crypto.verify("sha256", secret, old.publicKey, signed.v1));
    assert(holds({}, 1300) && !holds({}, 1301) && !holds({}, 699));
    assert(!holds({ v1: undefined }, 1000) && !holds({ v2: undefined }, 1000));
    assert(!holds({ timestamp: 2000 }, 2000));
  });
}

test("versioned format", () => {
  const [key, old] = [aes.newKey(), crypto.generateKeyPairSync("rsa", { modulusLength: 2048 })];
  const read = (record) => format.read(aes.unseal.bind(null, key), () => old.privateKey, record);
  const record = format.write(aes.seal.bind(null, key), secret);
  const earlier = crypto.publicEncrypt({ key: old.publicKey, oaepHash: "sha256" }, secret).toString("base64");
  assert.deepEqual([read(record), read(earlier)], [secret, secret]);
  assert.throws(() => read(`v3${record.slice(2)}`), /unknown record version v3/);
});

test("hashes", () => {
  assert.equal(hashes.digest("abc"), fs.readFileSync("digest", "ascii"));
  assert.equal(hashes.tag("key", "abc"), fs.readFileSync("tag", "ascii"));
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
