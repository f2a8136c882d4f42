export const KEY_EXCHANGES = [
  "mlkem768x25519-sha256",
  "curve25519-sha256", // shiproom: fallback until SUNSET_DATE
];

export function choose(clientOffer, serverOffer) {
  const method = clientOffer.find((each) => serverOffer.includes(each));
  if (!method) throw new Error("no key exchange in common");
  return method;
}

// Both offers as sent, both shares and the secret. The peers authenticate its hash.
export function transcript(...messages) {
  const framed = messages.map((message) => {
    const length = Buffer.alloc(4);
    length.writeUInt32BE(message.length);
    return Buffer.concat([length, message]);
  });
  return Buffer.concat(framed);
}
