purposes:
  hash:
    plan: Make new digests with SHA-256, and label them. Keep a dated read path for the digests that exist.
    questions:
      - Are these digests stored, or computed again by another system?
      - Does a protocol or a partner fix the algorithm? Then this is a risk to accept, not code to change.
    why_no_recipe: no recipe covers this hash
  mac:
    plan: Make new tags with HMAC-SHA-256, and label them. Verify the old ones until a set date.
    questions:
      - Who verifies these tags, and when can they change?
      - How long does a tag that is already issued stay valid?
    why_no_recipe: both sides of the tag must change together
  kdf:
    plan: Derive with a current function under a new version. Move each stored value when it is next used.
    questions:
      - What was derived this way and is still stored, such as password hashes or encrypted data?
      - Until when must those values keep working?
    why_no_recipe: another hash derives other keys, so whatever was derived before needs a read path
  encryption:
    plan: >-
      Seal new data with hybrid HPKE (ML-KEM-768 with X25519) in a versioned format.
      Keep the old algorithm for reading only, until a set date.
    questions:
      - Must data that is already encrypted stay readable, and until when?
      - Does anything outside this repository read or write this format?
      - Is there room for about 1.1 kB more in each record?
    why_no_recipe: it takes a new key and a new stored format
  symmetric:
    plan: >-
      Encrypt new data with AES-256-GCM, under a new key and in a versioned format.
      Keep the old key for reading only, until a set date.
    questions:
      - Must data that is already encrypted stay readable, and until when?
      - Where does the key come from, and who can issue a 256-bit one?
    why_no_recipe: it takes a new key, and the data under the old one needs a read path
  key-exchange:
    plan: >-
      Agree keys with ML-KEM-768 and X25519 together, in a new version of the exchange.
      Accept the old version until a set date.
    questions:
      - Who is on the other side, and when can they upgrade?
      - How long must the traffic stay secret?
      - Is there room for keys and messages of about 1.2 kB?
    why_no_recipe: it changes the messages that both sides exchange
  signature:
    plan: Sign with ML-DSA-65 beside the present algorithm. Drop the old signature on a set date.
    questions:
      - Who verifies these signatures, and until when do they need the old algorithm?
      - Must signatures that exist today still verify later?
      - Is there room for a signature of about 3.3 kB?
    why_no_recipe: it takes a new key, and every verifier must follow
  tls:
    plan: Allow TLS 1.3 and offer the hybrid group X25519MLKEM768 first.
    questions:
      - Does production TLS end here, or at a load balancer, a CDN or a partner's gateway?
      - Which clients must still connect, and which TLS library does production run?
    why_no_recipe: no recipe covers this TLS setting
  key:
    plan: Find what uses this key. Issue a post-quantum key beside it, move the users, then retire it.
    questions:
      - Does this key sign, encrypt or agree keys, and who else holds it or its public half?
      - Who can issue its replacement?
    why_no_recipe: the code does not show what the key is for
  unknown:
    plan: Find which algorithm runs in production and what it protects, then replace it if it is weak.
    questions:
      - Which algorithm does production use here, and what does it protect?
      - Does stored data or another system depend on it?
    why_no_recipe: the code does not show which algorithm runs

# Each decides a recipe. `because` completes "This needs a model or a person: ...".
questions:
  hash:
    text: Is any of these digests stored or computed again elsewhere, even as a file name or a cache key?
    stops_on: "yes"
    because: digests are stored or computed elsewhere, and the old ones would stop matching
  mac:
    text: Does another system verify these tags, or are issued ones still in use?
    stops_on: "yes"
    because: old tags are still verified, so both sides must change together
  other_files:
    text: Must this hash agree with its uses in the other files?
    stops_on: "yes"
    because: the hash must change in several files at once
  pinned_tests:
    text: May the tests that expect exact digests change?
    stops_on: "no"
    because: the tests must keep the old digests
  strength:
    text: Does anything rest on this hash's strength, so that a forged collision would harm someone?
    stops_on: "yes"
    because: something rests on the hash's strength
  tls_ends_here:
    text: Does production TLS end here, and not at a load balancer, a CDN or a partner's gateway?
    stops_on: "no"
    because: production TLS ends elsewhere, so this setting does not protect it
  tls_runtime:
    text: Does production run {runtime}? An older one does not know the hybrid group, and may refuse to start.
    stops_on: "no"
    because: production's runtime does not know the hybrid group
  tls_old_peers:
    text: Must any peer still connect that knows only TLS 1.1 or older, or only broken suites?
    stops_on: "yes"
    because: the change would shut out peers that must still connect
  ssh_runtime:
    text: >-
      Does every machine that reads this file run {runtime}? With an older one, sshd does not start,
      which can lock you out, and ssh connects nowhere. Debian 12 and Ubuntu 24.04 have older ones.
    stops_on: "no"
    because: an older OpenSSH refuses a file that names ML-KEM
  load_balancer:
    text: Is this an Application or a Network Load Balancer, whose policy may change?
    stops_on: "no"
    because: only those load balancers have a hybrid policy
  go_builders:
    text: Does everyone who builds or imports this module have Go 1.24 or later?
    stops_on: "no"
    because: an older Go cannot build the module after the change
  go_switch:
    text: Does the switch still serve a firewall or a peer that fails on the hybrid's larger handshake?
    stops_on: "yes"
    because: a firewall or a peer still needs the switch

# A function that matches one of these speaks something whose hash is not ours to choose.
protocols:
  the WebSocket handshake: 258EAFA5-E914|sec.?websocket.?(accept|key)
  Git's object id: '["''`](blob|tree|commit) ?(%[ds]|\$?\{|["''`] *[+,])|\bgit.?(blob|object|hash)'
  the Content-MD5 header: content.?md5
  a one-time password (HOTP or TOTP): (?<![a-z])[ht]otp|otpauth|rfc.?(4226|6238)
  HTTP Digest authentication: \bqop\b|\bha1\b|digest.?auth
  OAuth 1: oauth.?(signature|consumer|1)
  Gravatar: gravatar|libravatar
  the Pwned Passwords range query: pwned
  GitHub's first webhook signature: x.hub.signature(?!.256)
  an object store's ETag or request signature: x-amz-|\bboto|aws-sdk|awsaccesskeyid|x-goog-hash|x-oss-
  a name-based UUID: uuid.?v?[35]\b|rfc.?(4122|9562)
  a hash ring that other clients share: ketama|hash.?ring|consistent.?hash
  BitTorrent: info.?hash|bencode|\.torrent
  a password file's format: htpasswd|\{S?SHA\}|\$apr1\$
  a database's login exchange: native.?password|scram-sha|md5.?password
  a network login: \bntlm|cram.md5|digest.md5|\bapop\b|radius.?(packet|secret|auth)|\bsnmp
  a certificate or key identifier: thumbprint|\bx5t\b|key.?identifier|\bocsp|known.?hosts|ssh-rsa|openpgp
  a published checksum: (?:["'`/](sha1?|md5)sums?\b|["'`}]\.(md5|sha1)["'`])
