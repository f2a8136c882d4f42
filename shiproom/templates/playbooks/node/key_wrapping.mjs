import { AEAD_AES_256_GCM, KDF_HKDF_SHA256, KEM_MLKEM768_X25519 } from "@panva/hpke-noble";
import { CipherSuite } from "hpke";

const suite = new CipherSuite(KEM_MLKEM768_X25519, KDF_HKDF_SHA256, AEAD_AES_256_GCM);

// Both halves are bytes to store.
export async function newKey() {
  const { privateKey, publicKey } = await suite.GenerateKeyPair(true);
  return { privateKey: await suite.SerializePrivateKey(privateKey), publicKey: await suite.SerializePublicKey(publicKey) };
}

export async function seal(publicKey, plaintext, info) {
  const key = await suite.DeserializePublicKey(publicKey);
  const { encapsulatedSecret, ciphertext } = await suite.Seal(key, plaintext, { info });
  return Buffer.concat([encapsulatedSecret, ciphertext]);
}

export async function unseal(privateKey, sealed, info) {
  const [key, cut] = [await suite.DeserializePrivateKey(privateKey, true), suite.KEM.Nenc];
  return Buffer.from(await suite.Open(key, sealed.subarray(0, cut), sealed.subarray(cut), { info }));
}
