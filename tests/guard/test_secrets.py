"""What is masked, and what a reviewer must still be able to read."""

import pytest

from shiproom.guard import Redaction, Secrets, mask
from shiproom.guard.repository import by_reference, masked_diff, resolve_references, secrets_of
from tests.support.repos import make_mirror, push
from tests.support.secrets import key_lines, leaked, made_up, planted

HEX = made_up("hex", 32, "0123456789abcdef")
# The secret stands between the two arrows.
HIDDEN = [
    'hmac.new(b"→orchard-lantern←", body, hashlib.md5)',
    'hmac.new(\n    key=b"→orchard lantern←", msg=body)',
    'HMAC_KEY = b"→orchard-lantern←"',
    'KEY = b"→Sixteen byte key←"',
    'SPICE = "→orchard←"\n\ndef sign(body):\n    return hmac.new(SPICE.encode(), body, "md5")',
    "crypto.createHmac('sha1', '→orchardlantern←').update(body)",
    'mac := hmac.New(sha1.New, []byte("→orchardlantern←"))',
    'var signingKey = []byte("→orchardlantern←")',
    'new SecretKeySpec("→orchardlantern←".getBytes(UTF_8), "HmacMD5")',
    "byte[] key = {→0x1f, 0x22, (byte) 0x9a, 0x04, 0x51, 0x16, 0x77, 0x08←};",
    'jwt.encode({"sub": name, "n": 1}, "→orchardlantern←", algorithm="HS256")',
    f'SECRET_KEY = (\n    "→{HEX}←"\n    "→{HEX[::-1]}←"\n)',
    f'API_KEY_PROD = "→{HEX}←"',
    f'key = Base64.getDecoder().decode("→{HEX}==←");',
    'passphrase = "→correct horse battery staple←"',
    'const secret = process.env.SECRET || "→keyboard cat←";',
    'source.setPassword("→orchardlantern←");',
    "<password>→orchard4lantern←</password>",
    "<password>→orchardlantern←</password>",
    '<property name="password" value="→orchardlantern←"/>',
    "- name: DB_PASSWORD\n  value: →orchardlantern←\n",
    "db:\n  password: →orchardlantern←\r\n",
    "spring.datasource.password=→orchardlantern←\n",
    f"signing_key: |\n  →{HEX}←\n",
    "Server=db;User Id=app;Password=→0rchardlantern←;",
    "git clone https://→TOKEN←@git.invalid/shop",
    f"https://→{HEX}←:x-oauth-basic@git.invalid/",
    "postgres://app:→p@ss!word←@db/shop",
    "app:→orchard←@tcp(db:3306)/shop",
    f"GET /v1/items?access_token=→{HEX}←&page=2",
    'set $db_password "→orchard-lantern←";',
    "proxy_set_header X-Api-Key →k9Zq81LmQp77←;",
    "  stats auth admin:→orchard←\n  user ops insecure-password →lantern← groups all",
    "requirepass →orchardlantern←",
    "OIDCClientSecret →0rchard-lantern←",
    "ENV DB_PASSWORD →orchardlantern←\n",
    "CREATE USER app PASSWORD '→orchard←';\nCREATE USER app IDENTIFIED BY '→lantern←';",
    "openssl genrsa -aes256 -passout pass:→orchard← -out k.pem 2048",
    "openssl dgst -sha1 -hmac →orchard← | openssl enc -des3 \\\n  -k '→a lantern←' -in a",
    "keytool -genkeypair -storepass →orchard← -keypass \\\n  →lantern← -keyalg RSA",
    "ssh-keygen -t rsa -N '→orchard lantern←' -f id",
    "RUN echo 'app:→orchard←' | chpasswd && echo root:→lantern←|sudo chpasswd",
    "<db>main<password>→orchard←</password></db>",
    "mysql -p→orchard← shop; sshpass -p →lantern← ssh -p 2222 host",
    'command: ["redis-server", "--requirepass", "→orchard←"]',
    "args:\n  - --db-password\n  - →orchard←\n  - --token\n  - →0rchard-lantern←\n",
    "PGPASSWORD=→orchard← psql; docker run -e ROOT_PASSWORD=→lantern← db --admin-password=→orchards← -d",
    "java -Djavax.net.ssl.keyStorePassword=→orchard← -jar app.jar",
    '<Connector keystorePass="→orchard←"/>',
    'left right : PSK "→orchard lantern←"',
    '[{"name": "DB_PASSWORD", "value": "→orchard←"}, {name: API_SECRET, value: →0rchard-77←}]',
    'variable "db_password" {\n  type    = string\n  default = "→orchard←"\n}',
    "  DbPassword:\n    Type: String\n    Default: →orchard77←\n",
    "url: db?p=${DB_PASSWORD:-→orchard←}",
    "data:\n  smtp: →b3JjaGFyZA==←\n  ca.crt: LS0tLS1C\n  a: {{ .Values.a }}\nkind: Secret\nstringData:\n"
    "  licence: '→orchard lantern←' # ours\n---\ndata:\n  colour: orange\nkind: ConfigMap\n",
    f"-----BEGIN OpenVPN Static key V1-----\n→{HEX}←\n→{HEX[::-1]}←\n-----END OpenVPN Static key V1-----",
    "curl -u deploy:→orchard← https://api.invalid",
    f'{{"kty": "EC", "x": "{HEX}x", "d": "→{HEX[::-1]}←"}}',
    "→{}←\n→{}←\n→Zq9w==←\n-----END RSA PRIVATE KEY-----\n".format(*key_lines("tail")),
]
READABLE = [
    "if (typeof passphrase === 'string') password = password.encode('latin1')",
    'PRIVATE_KEY_FIELD = "private_key"; CLIENT_SECRET = "clientSecret"',
    'hmac.new(key, b"the message", "md5"); crypto.createHmac("sha1", secret)',
    'Mac.getInstance("HmacSHA1"); new SecretKeySpec(bytes, "HmacSHA256"); signing_key = "ed25519"',
    'salted_hmac("django.contrib.sessions", value)',
    'fields = ["password", "username"]; password: "Enter your password"',
    "  secretKey: Uint8Array\n  password: string\n  token: OAuth2Token\n",
    "private final Singleton<PrivateKey> privateKey;\nList<Secret> secretsInUse = load();",
    "connect(\n    password=password\n)",
    "proxy_pass backend01a; ssl_certificate_key site2027a; ssl_password_file pass2027a;",
    'keytool -storepass "$STORE" -keypass:env KEY; openssl rsa -passin env:PASS -passout file:p1',
    "ssh-keygen -N '' -f host_key; mysql -p shop; psql --no-password shop; login --password-stdin host",
    'login --password "$(cat pw)" --token `run it`; give the --password option',
    'Password sql.NullString\nToken token2;\nlog("bad password ", user, "again"); secret "tls-cert" is gone',
    'configure(DB_PASSWORD=chosen, SECRET=load()); field = {name: "password", value: typed}',
    'run --password=$DB --password-file=secrets; PGPASSWORD="$1" psql; echo ${TOKEN:-} ${PASSWORD:-$OTHER}',
    "compile 'io.jsonwebtoken:jjwt-jackson:0.11.0'",
    'cache_key = "sessions-v2-by-user-id"; pubkey_algo = "ssh-rsa-cert-v01@openssh.com"',
    "ORDER = 0xFFFFFFFFFFFFFFFFFFFFFFFF99DEF836146BC9B1B4D22831",
    f'"integrity": "sha512-{key_lines("lock")[0]}", "public_key": "{key_lines("public")[0]}"',
    f'expected = "{HEX}"; assert etag(b"a") == "DMF1ucDxtqgxw5niaXcmYQ=="',
    "ssh://git@host/shop.git postgres://app@db/shop https://${TOKEN}@host/ http://host:80/a@b",
    "tests/test_token.py::TestSecret::test_sha1_v2_round_trip",
    "-----BEGIN CERTIFICATE-----\n{}\n-----END CERTIFICATE-----".format(key_lines("certificate")[0]),
    '/* password="*/ run(it); //"',
    """a = 'password="x'; run(it); b = '"'""",
    'if not text.endswith("-----END PRIVATE KEY-----"):',
]


@pytest.mark.parametrize("marked", HIDDEN)
def test_a_secret_is_masked_and_nothing_around_it(marked):
    parts = marked.replace("←", "→").split("→")
    text, expected = "".join(parts), "[masked]".join(parts[::2])
    assert mask(text) == mask(expected) == expected
    redaction = Redaction.over(text)
    assert not any(secret in redaction.hide(text) for secret in parts[1::2])
    assert redaction.restore(redaction.hide(text)) == text


@pytest.mark.parametrize("text", READABLE)
def test_code_about_secrets_stays_readable(text):
    assert mask(text) == text


def test_a_secret_of_a_file_is_masked_where_a_test_prints_it_whole_or_shortened():
    found = Secrets.found_in(f'API_KEY = "{HEX}"\npassword = "changeme"\nsecret = "password"')
    secrets = Secrets(found.values, in_code=False)
    output = f"got {HEX}; assert '{HEX[:12]}...{HEX[-13:]}' == changeme; (form['password'])"
    assert secrets.mask(output) == (
        "got [masked]; assert '[masked]...[masked]' == [masked]; (form['password'])"
    )


def test_code_cannot_be_hidden_by_calling_it_a_password():
    text = 'password = "os.system(x2)"\nos.system(x2)\n'
    assert Secrets.found_in(text).mask(text) == 'password = "[masked]"\nos.system(x2)\n'


def test_a_model_can_read_back_a_key_that_it_made_up_for_a_test():
    written = 'password = "orchard-1"\ntest_password = "for-a-test"'
    assert Redaction.over('password = "orchard-1"').hide(written) == written.replace(
        "orchard-1", "[masked#1]"
    )


def test_an_unfinished_edit_is_stored_without_its_secrets_and_comes_back_whole():
    lines = planted("draft")
    original = b"# caf\xe9\r\n" + "\r\n".join(lines).encode()
    edited = b'test_password = "made-up-1"\n' + original.replace(b"sha256", b"sha384")
    stored = by_reference(edited, original)
    assert not leaked(lines.values(), stored.decode("latin-1"))
    assert resolve_references(stored, original) == edited


def test_a_diff_is_masked_by_what_its_whole_files_hold(tmp_path):
    key, long_secret = key_lines("diff"), made_up("long", 120, "0123456789abcdef")
    pem = "\n".join(["-----BEGIN PRIVATE KEY-----", *key, *key, "-----END PRIVATE KEY-----\n"])
    gap = "    pass\r\n" * 8
    code = f'SPICE = "{long_secret}"\r\nif x:\r\n{gap}    digest = "md5"\r\n{gap}hmac.new(SPICE, body)'
    mirror = make_mirror(tmp_path, {"k e y.txt": pem, "app.py": code, ".env": "A=plain\nB=words\n"})
    base, new_line = mirror.head("main"), key_lines("other")[0]
    edits = {
        "k e y.txt": pem.replace(key[8], new_line, 1),
        "app.py": code.replace("md5", "sha256").replace("if x:\r\n", " if x:\r\n"),
        ".env": "A=plain\nB=others\n",
    }
    commit = push(mirror.url, edits)
    mirror.fetch()
    diff, raw = masked_diff(mirror, base, commit), mirror.diff(base, commit)
    assert not leaked([*key, new_line, long_secret, "plain", "words", "others"], diff)
    assert '-    digest = "md5"\r\n+    digest = "sha256"\r\n' in diff and "+B=[masked]" in diff
    assert [line[:1] for line in diff.split("\n")] == [line[:1] for line in raw.split("\n")]
    assert long_secret in secrets_of(mirror, commit).values


def test_the_heading_of_a_hunk_shows_no_half_secret(tmp_path):
    secret = made_up("heading", 120, "0123456789abcdef")
    code = f'API_KEY = "{secret}"\n' + "\n" * 9 + "  old\n"
    mirror = make_mirror(tmp_path, {"app.py": code})
    base, commit = mirror.head("main"), push(mirror.url, {"app.py": code.replace("old", "new")})
    mirror.fetch()
    assert secret[:20] in mirror.diff(base, commit)
    assert '@@ API_KEY = "[masked]"\n' in masked_diff(mirror, base, commit)


def test_each_planted_shape_is_found_by_itself():
    for line, secret in planted("alone").items():
        assert not leaked([secret], mask(line)), line
