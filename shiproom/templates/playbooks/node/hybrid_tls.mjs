import tls from "node:tls";

// https.createServer and tls.connect take the same options. Set no maxVersion.
export function createServer(cert, key, onConnection) {
  return tls.createServer(
    { cert, key, minVersion: "TLSv1.2", ecdhCurve: "X25519MLKEM768:X25519:prime256v1" },
    onConnection,
  );
}
