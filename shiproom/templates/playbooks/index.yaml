always:
  - Use the constructions below as they are. Fit names and storage to the repository; never design a combiner, a mode or a padding.
  - If the repository's runtime or dependencies cannot provide one, give up and say what is missing.
  - Keep public functions and existing tests working. Add a test for each constraint.
  - A new algorithm gets a new key. Never stretch, hash or overwrite an old key.
  - SUNSET_DATE stands for a date written YYYY-MM-DD. Take it from the constraints; if they give none, say in your summary which you chose.

languages:
  python: {runtime: python, suffix: .py, fence: python}
  javascript: &node {runtime: node, suffix: .mjs, fence: javascript}
  typescript: *node
  tsx: *node
  go: {runtime: go, suffix: .go, fence: go}

by_family:
  AES-128: &symmetric [aes256, versioned_format]
  DES: *symmetric
  RC4: *symmetric

by_purpose:
  encryption: [key_wrapping, versioned_format]
  key-exchange: [key_wrapping, versioned_format]
  signature: [dual_signatures]
  hash: [hashes]
  mac: [hashes]
  kdf: [hashes, versioned_format]
  tls: [hybrid_tls]
  key: [key_wrapping, dual_signatures, versioned_format]
  unknown: [key_wrapping, dual_signatures, versioned_format, hashes, aes256, hybrid_tls]

kinds:
  key_wrapping:
    title: Hybrid key wrapping
    rules:
      - Use HPKE (RFC 9180) in base mode with MLKEM768-X25519, HKDF-SHA256 and AES-256-GCM. It adds 1,136 bytes.
      - Put the format's name, its version and whatever the record belongs to into `info`.
      - In place of a key exchange, seal a random 32-byte session key to the receiver.
      - HPKE does not say who sent a message. Keep whatever authenticated the sender before.
    needs:
      python: a `cryptography` with `hpke.KEM.MLKEM768_X25519`, such as 51
      node: Node 24.7 or later. Node has no HPKE of its own, so copy this file whole; Python's `cryptography` opens what it seals
      go: Go 1.26 or later
  dual_signatures:
    title: Dual signatures with a sunset date and a replay window
    rules:
      - Leave the old signature byte for byte as it is, and send an ML-DSA-65 signature beside it.
      - The new signature covers a context, a timestamp and the body. Refuse a timestamp outside the window, in either direction.
      - The keys that a verifier holds decide what it requires. A missing signature is a failure, never a fallback.
      - A replay inside the window still verifies, so a receiver that must act once also remembers event ids.
      - "Mark each remaining use of the old algorithm, its key generation too: `shiproom: dual-sign until SUNSET_DATE`."
    needs:
      python: "`cryptography` 48 or later"
      node: Node 24.7 or later
      go: the module filippo.io/mldsa, or `crypto/mldsa` from Go 1.27
  versioned_format:
    title: A versioned format with a legacy read path
    rules:
      - Write only the new format. Tell formats apart by a mark that no old record can have, never by trying each.
      - Refuse an unknown version by name. A damaged new record must never reach the old reader.
      - Load the old key only when an old record is read, and never create one.
      - "Keep the old algorithm in a function that only reads, marked `shiproom: legacy-read until SUNSET_DATE`. The marker does not hold on code that encrypts, signs or makes keys."
      - Unless the repository has one for this data, add `tests/compat/NAME/` with `write` and `read` scripts. Each runs from the root and takes a data folder. The old commit writes; the new one must read, and fail on damaged data.
    needs:
      python: "`cryptography`"
      node: any supported Node
      go: any supported Go
  hashes:
    title: Hashes and MACs
    rules:
      - Use SHA-256, and HMAC-SHA-256 for tags. Compare tags in constant time.
      - A digest grows to 32 bytes, or 64 hex digits. Check columns, patterns and buffers.
      - Where digests are stored, label the new ones, and keep the old hash only to compare, marked `legacy-read`.
      - A password takes scrypt or Argon2id, never a plain hash. Replace a stored one at its next successful login.
      - If a protocol fixes the hash, as WebSocket, Git and TOTP do, give up and say so.
    needs:
      python: the standard library
      node: any supported Node
      go: any supported Go
  aes256:
    title: AES-256
    rules:
      - Use AES-256-GCM with a new random 32-byte key, and a random 12-byte nonce for each message.
      - One key seals at most 2^32 messages.
      - Put the format's version and whatever the record belongs to into the associated data.
    needs:
      python: "`cryptography`"
      node: any supported Node
      go: Go 1.24 or later
  hybrid_tls:
    title: Hybrid TLS
    rules:
      - Allow TLS 1.3, since no earlier version has a hybrid group, and nothing below TLS 1.2.
      - Offer X25519MLKEM768 first. Keep the classical groups after it, unless the constraints say that no client needs them.
      - "For nginx built with OpenSSL 3.5 or later: `ssl_ecdh_curve X25519MLKEM768:X25519:prime256v1;`. With an older one it does not start."
      - Leave certificates, their verification and cipher lists alone.
    needs:
      python: a Python whose `ssl` is linked to OpenSSL 3.5 or later
      node: Node 24.7 or later
      go: Go 1.24 or later, in go.mod as well
