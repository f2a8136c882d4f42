always:
  - Use the constructions below, through the libraries that they name. Adapt the code's names, types and storage to the repository; never design a combiner, a mode or a padding. The old algorithm in the code stands for the repository's own.
  - Where there are two versions of the code, take the first whose needs the repository meets. If a library is missing or too old, add it as a dependency at the version given. Give up only when no version can run.
  - Where a standard says how this protocol or format uses the new algorithm, its names and encodings come before the code's.
  - Keep public functions and existing tests working. Add a test for each constraint.
  - A new algorithm gets a new key. Never stretch, hash or overwrite an old key.
  - SUNSET_DATE stands for a date written YYYY-MM-DD. Take it from the constraints; if they give none, say in your summary which you chose.
  - The scanner enforces a marker's date, by reopening the finding after it. The code reads the clock for that date only if a constraint says that the old algorithm must stop by itself.

languages:
  python: {runtime: python, fence: python}
  javascript: &node {runtime: node, fence: javascript}
  typescript: *node
  tsx: *node
  go: {runtime: go, fence: go}
  java: {runtime: java, fence: java}

# The first row that fits a finding gives its playbooks. `does` names signs, each of which its file must show.
choices:
  - {purposes: [tls], kinds: [hybrid_tls]}
  - {families: &ciphers [AES, AES-128, DES, RC2, RC4, Blowfish, CAST5], does: [handshake], kinds: [offered_ciphers]}
  - {families: *ciphers, kinds: [aes256, versioned_format]}
  - {purposes: [hash, mac], kinds: [hashes]}
  - {purposes: [kdf], kinds: [hashes, versioned_format]}
  - {purposes: [key-exchange], does: [handshake], kinds: &handshake [key_exchange, negotiation]}
  - {purposes: [key-exchange], does: [encrypt], kinds: &sealing [key_wrapping, versioned_format, rotation]}
  - {purposes: [key-exchange], kinds: *handshake}
  - {purposes: [encryption], kinds: *sealing}
  - {purposes: [signature], does: [handshake], kinds: [dual_signatures, negotiation]}
  - {purposes: [signature], kinds: &signing [dual_signatures, rotation]}
  - {does: [handshake], kinds: [key_exchange, negotiation, dual_signatures]}
  - {does: [encrypt, sign], kinds: &both [key_wrapping, dual_signatures, versioned_format, rotation]}
  - {purposes: [key], does: [encrypt], kinds: *sealing}
  - {purposes: [key], does: [sign], kinds: *signing}
  - {purposes: [key], kinds: *both}
  - {kinds: [key_wrapping, dual_signatures, versioned_format, hashes, aes256, hybrid_tls]}

# Searched for in the words of a file's path and code, in lower case and without its comments.
signs:
  handshake: '\b(kex\w*|handshake\w*|negotiat\w+|(client|server) hello|newkeys|mlkem\d* x 25519 sha|curve 25519 sha|diffie hellman group \d* ?sha)\b'
  encrypt: '\b((en|de)crypt(or|er)?|(un)?seal|(un)?wrap|ecies|oaep)\b'
  sign: '\b(sign|signer|signing|verify|verifier)\b'

kinds:
  key_wrapping:
    title: Key wrapping
    rules:
      - Use HPKE (RFC 9180) in base mode with MLKEM768-X25519, HKDF-SHA256 and AES-256-GCM. It adds 1,136 bytes.
      - Put the format's name, its version and whatever the record belongs to into `info`.
      - For large data or several receivers, seal a random 32-byte data key, and keep the cipher that uses it.
      - HPKE does not say who sent a message. Keep whatever authenticated the sender before.
    code:
      python:
        key_wrapping.py: "`cryptography` 51.0.1"
      node:
        key_wrapping.mjs: Node 20 or later, `hpke` 1.1.7, `@panva/hpke-noble` 1.1.3, and callers that can await
        key_wrapping_sync.mjs: >-
          Node 20.19 or later, where `require` can load it too, and `@noble/post-quantum` 0.8.0.
          This one is for functions that must stay synchronous. It uses the same KEM, but its format is not HPKE's
      go:
        key_wrapping.go: Go 1.26 or later
        circl/key_wrapping.go: Go 1.22 or later, and `github.com/cloudflare/circl` v1.6.1
      java:
        playbooks/KeyWrapping.java: &bouncy_castle Java 8 or later, and `org.bouncycastle:bcprov-jdk18on` 1.87 in place of any older Bouncy Castle
  key_exchange:
    title: A key exchange between two live peers
    rules:
      - Both peers make new keys for each handshake. The client sends its share and the server replies, so the roles are not symmetric.
      - Refuse a share or a reply of the wrong length. Neither authenticates the peer, so keep the signature or key that did.
      - >-
        The code is SSH's mlkem768x25519-sha256. It takes the place of ECDH in messages 30 and 31, with the share and the reply
        each as one string. In the exchange hash and in key derivation the secret K is encoded as a string, not as an mpint.
      - A protocol of your own derives its session keys from the secret and the transcript with HKDF.
    code:
      python:
        key_exchange.py: "`cryptography` 51.0.1"
      node:
        key_exchange.mjs: Node 20.19 or later, where `require` can load them too, `@noble/post-quantum` 0.8.0 and `@noble/curves` 2.5.0
      go:
        key_exchange.go: Go 1.24 or later. For 1.22, `github.com/cloudflare/circl` v1.6.1 has the same operations under `kem/mlkem`
      java:
        playbooks/KeyExchange.java: *bouncy_castle
  negotiation:
    title: A negotiated protocol
    rules:
      - Add the new method under a name of its own, and put it first in the default preference. Change no existing method.
      - Keep the old methods after it for peers that have nothing better, unless the constraints say that none needs them.
      - "Mark each old method that stays, in the list and in its implementation: `shiproom: fallback until SUNSET_DATE`. Never use `legacy-read` here: these methods protect new traffic."
      - "`fallback` never holds on what is broken today, such as SHA-1 or RSA under 2048 bits. Take such a method out of the offer, or give up if a constraint needs it."
      - Only the two offers decide the method. A failed handshake is never tried again with an older one.
      - Both offers must be in what the peers authenticate, or an attacker can strike the new method out. SSH and TLS do that already.
      - Test that two new peers agree on the new method, that an old peer still connects, and that a damaged share fails.
    code:
      python: {negotiation.py: the standard library}
      node: {negotiation.mjs: any supported Node}
      go: {negotiation.go: Go 1.21 or later}
      java: {playbooks/Negotiation.java: Java 8 or later}
  offered_ciphers:
    title: An old cipher in a negotiated protocol
    rules:
      - Take the old cipher out of the default offer, and delete its code once nothing offers it. No marker holds on a cipher that protects new traffic, `fallback` included.
      - Offer AES-256 first, in GCM or another authenticated mode that the protocol defines, and under the protocol's own name for it. Add it if it is missing.
      - If a constraint says that a peer has nothing but the old cipher, give up and say so. Keeping it is a risk for the lead to accept.
      - Test that two peers agree on the new cipher, and that a peer which offers only the old one is refused with a clear error.
  rotation:
    title: Staged key rotation
    rules:
      - Use this only where callers or other parties hold keys that cannot all be replaced at once. Otherwise write only the new format.
      - Every newly made key is of the new kind by default. The kind of the key, never a message or an error, picks the algorithm.
      - Test for the new kind first, in the same function. Where a party has both kinds of key, use the new one.
      - "Mark the branch that still encrypts or signs with an old key: `shiproom: fallback until SUNSET_DATE`. Code that only decrypts or verifies takes `legacy-read`."
      - The code shows encryption. Signing follows the same shape, and the key that a verifier holds fixes the algorithm that it accepts.
      - Say in the docs how a key is replaced, and how data under the old key is sealed again.
    code:
      python: {rotation.py: the new algorithm's code}
      node: {rotation.mjs: the new algorithm's code}
      go: {rotation.go: the new algorithm's code}
      java: {playbooks/Rotation.java: the new algorithm's code}
  dual_signatures:
    title: Dual signatures
    rules:
      - Where a constraint says that no verifier and no stored signature needs the old algorithm, sign with ML-DSA-65 alone. It needs no context string.
      - Otherwise leave the old signature byte for byte as it is, and send an ML-DSA-65 signature beside it.
      - For live messages, the new signature covers a context, a timestamp and the body. Refuse a timestamp outside the window, in either direction.
      - A replay inside the window still verifies, so a receiver that must act once also remembers event ids.
      - Leave the timestamp and the window out for what is verified later, such as a file or a token with its own expiry.
      - The keys that a verifier holds decide what it requires. A missing signature is a failure, never a fallback.
      - "Mark each remaining use of the old algorithm, its key generation too: `shiproom: dual-sign until SUNSET_DATE`."
      - Where the format has room for one signature only, as in a JWT, add ML-DSA-65 as an algorithm of its own and rotate the keys in stages.
    code:
      python:
        dual_signatures.py: "`cryptography` 48 or later, such as 51.0.1"
      node:
        dual_signatures.mjs: Node 24.7 or later
        dual_signatures_noble.mjs: Node 20.19 or later, where `require` can load it too, and `@noble/post-quantum` 0.8.0
      go:
        dual_signatures.go: Go 1.25 or later and `filippo.io/mldsa` v1.0.0, or `crypto/mldsa` from Go 1.27
        circl/signatures.go: Go 1.22 or later, and `github.com/cloudflare/circl` v1.6.1. These calls replace those to `mldsa` above
      java:
        playbooks/DualSignatures.java: Java 8 or later, and `org.bouncycastle:bcprov-jdk18on` 1.87. From Java 24 the default provider will do
  versioned_format:
    title: A versioned format with a legacy read path
    rules:
      - Write the new format. Tell formats apart by a mark that no old record can have, never by trying each.
      - Refuse an unknown version by name. A damaged new record must never reach the old reader.
      - Load the old key only when an old record is read, and never create one.
      - "Keep the old algorithm in a function that only reads, marked `shiproom: legacy-read until SUNSET_DATE`. The marker does not hold on code that encrypts, signs or makes keys."
      - Unless the repository has one for this data, add `tests/compat/NAME/` with `write` and `read` scripts. Each runs from the root and takes a data folder. The old commit writes; the new one must read, and fail on damaged data.
    code:
      python: {versioned_format.py: "`cryptography`"}
      node: {versioned_format.mjs: any supported Node}
      go: {versioned_format.go: any supported Go}
      java: {playbooks/VersionedFormat.java: Java 8 or later}
  hashes:
    title: Hashes and MACs
    rules:
      - Use SHA-256, and HMAC-SHA-256 for tags. Compare tags in constant time.
      - A digest grows to 32 bytes, or 64 hex digits. Check columns, patterns and buffers.
      - Where digests are stored, label the new ones, and keep the old hash only to compare, marked `legacy-read`.
      - A password takes scrypt or Argon2id, never a plain hash. Replace a stored one at its next successful login.
      - If a protocol fixes the hash, as WebSocket, Git and TOTP do, give up and say so.
    code:
      python: {hashes.py: the standard library}
      node: {hashes.mjs: any supported Node}
      go: {hashes.go: any supported Go}
      java: {playbooks/Hashes.java: Java 8 or later}
  aes256:
    title: AES-256
    rules:
      - Use AES-256-GCM with a new random 32-byte key, and a random 12-byte nonce for each message.
      - One key seals at most 2^32 messages.
      - Put the format's version and whatever the record belongs to into the associated data.
    code:
      python: {aes256.py: "`cryptography`"}
      node: {aes256.mjs: any supported Node}
      go: {aes256.go: Go 1.24 or later}
      java: {playbooks/Aes256.java: Java 8 or later}
  hybrid_tls:
    title: Hybrid TLS
    rules:
      - Allow TLS 1.3, since no earlier version has a hybrid group, and nothing below TLS 1.2.
      - Offer X25519MLKEM768 first. Keep the classical groups after it, unless the constraints say that no client needs them.
      - "For nginx built with OpenSSL 3.5 or later: `ssl_ecdh_curve X25519MLKEM768:X25519:prime256v1;`. With an older one it does not start."
      - In Python, Node and Go the runtime does TLS, and no library can add the group. If the repository pins an older runtime, give up and name the pin.
      - In Go, also remove `tlsmlkem=0` and `tlssecpmlkem=0` from every `godebug` setting.
      - Leave certificates, their verification and cipher lists alone.
    code:
      python: {hybrid_tls.py: a Python whose `ssl` is linked to OpenSSL 3.5 or later}
      node: {hybrid_tls.mjs: Node 24.7 or later}
      go: {hybrid_tls.go: "Go 1.24 or later, in go.mod as well"}
      java: {playbooks/HybridTls.java: "Java 8 or later, and `org.bouncycastle:bctls-jdk18on` 1.87. From Java 27, `SSLParameters.setNamedGroups` will do"}

# What another profile changes. A file under the folder of its name replaces the one of the same path.
profiles:
  cnsa2:
    always:
      - The workspace follows CNSA 2.0, which allows ML-KEM-1024, ML-DSA-87, AES-256, SHA-384 and SHA-512, and no smaller size. It needs no classical half.
      - Python's `ssl` cannot choose a TLS group. Set `Groups` in the `openssl.cnf` that the service runs with.
    without: [go/circl/key_wrapping.go, python/hybrid_tls.py]
    # In rules and code alike. The longest that fits is taken.
    replace:
      MLKEM768-X25519: ML-KEM-1024
      MLKEM768X25519: MLKEM1024
      KEM_MLKEM768_X25519: KEM_ML_KEM_1024
      kem_MLKEM768_X25519: kem_ML_KEM_1024
      ml_kem768_x25519: ml_kem1024
      post-quantum/hybrid.js: post-quantum/ml-kem.js
      " and `@noble/curves` 2.5.0": ""
      mlkem768x25519-sha256: mlkem1024-sha384
      X25519MLKEM768: SecP384r1MLKEM1024
      "Go 1.24 or later, in go.mod": "Go 1.26 or later, in go.mod"
      1,136 bytes: 1,584 bytes
      ML-DSA-65: ML-DSA-87
      MLDSA65: MLDSA87
      ml-dsa-65: ml-dsa-87
      ml_dsa65: ml_dsa87
      mldsa65: mldsa87
      32 bytes, or 64 hex: 48 bytes, or 96 hex
      curve25519-sha256: ecdh-sha2-nistp384
      SHA-256: SHA-384
      SHA256: SHA384
      sha256: sha384
      crypto/sha256: crypto/sha512
      sha256.New: sha512.New384
      sha256.Sum256: sha512.Sum384
