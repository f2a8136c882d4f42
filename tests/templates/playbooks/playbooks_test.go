package playbooks

import (
	"bytes"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net"
	"os"
	"testing"

	"playbooks/circl"
)

var secret, info = []byte("secret"), []byte("info")

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func expect(t *testing.T, holds bool, claim string) {
	t.Helper()
	if !holds {
		t.Error(claim)
	}
}

func fails[T any](_ T, err error) bool { return err != nil }

func checkSealing(t *testing.T, sealed []byte, unseal Transform) {
	expect(t, bytes.Equal(must(unseal(sealed, info)), secret), "it opens")
	expect(t, fails(unseal(sealed, []byte("other"))), "it is bound to its context")
	expect(t, fails(unseal(sealed[:10], info)), "a cut message is refused")
	sealed[len(sealed)-1] ^= 1
	expect(t, fails(unseal(sealed, info)), "a changed message is refused")
}

func TestKeyWrapping(t *testing.T) {
	private, public, err := NewWrappingKey()
	sealed := must(Wrap(must(public, err), secret, info))
	checkSealing(t, sealed, func(data, info []byte) ([]byte, error) { return Unwrap(private, data, info) })
	forPython := must(Wrap(must(os.ReadFile("peer.raw")), secret, info))
	expect(t, os.WriteFile("sealed", forPython, 0o600) == nil, "it is written")
}

func TestAES256(t *testing.T) {
	key := NewKey()
	expect(t, key != NewKey(), "keys are random")
	checkSealing(t, must(Seal(key, secret, info)), func(data, info []byte) ([]byte, error) { return Unseal(key, data, info) })
}

func TestDualSignatures(t *testing.T) {
	old, key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader)), must(NewSigningKey())
	s, sum := must(Sign(old, key, secret, 1000)), sha256.Sum256(secret)
	holds := func(s Signatures, now int64) bool { return Verify(&old.PublicKey, key.PublicKey(), secret, s, now) }
	expect(t, ecdsa.VerifyASN1(&old.PublicKey, sum[:], s.V1), "an old verifier accepts it")
	expect(t, holds(s, 1300) && !holds(s, 1301) && !holds(s, 699), "the window holds")
	expect(t, !holds(Signatures{s.V1, nil, 1000}, 1000) && !holds(Signatures{nil, s.V2, 1000}, 1000), "both are required")
	expect(t, !holds(Signatures{s.V1, s.V2, 2000}, 2000), "the timestamp is signed")
}

func TestVersionedFormat(t *testing.T) {
	key, old := NewKey(), must(rsa.GenerateKey(rand.Reader, 2048))
	read := func(record string) ([]byte, error) {
		unseal := func(data, info []byte) ([]byte, error) { return Unseal(key, data, info) }
		return Read(unseal, func() (*rsa.PrivateKey, error) { return old, nil }, record)
	}
	record := must(Write(func(data, info []byte) ([]byte, error) { return Seal(key, data, info) }, secret))
	earlier := base64.StdEncoding.EncodeToString(must(rsa.EncryptOAEP(sha256.New(), rand.Reader, &old.PublicKey, secret, nil)))
	expect(t, bytes.Equal(must(read(record)), secret) && bytes.Equal(must(read(earlier)), secret), "both formats are read")
	expect(t, fails(read("v3"+record[2:])), "an unknown version is refused")
}

func TestHashes(t *testing.T) {
	abc, earlier := []byte("abc"), "a9993e364706816aba3e25717850c26c9cd0d89d"
	expect(t, Digest(abc) == string(must(os.ReadFile("digest"))), "the digest is Python's")
	expect(t, Tag([]byte("key"), abc) == string(must(os.ReadFile("tag"))), "the tag is Python's")
	expect(t, Matches(abc, Digest(abc)) && Matches(abc, earlier), "both forms match")
	expect(t, !Matches(secret, Digest(abc)) && !Matches(secret, earlier), "other data does not")
}

func TestHybridTLS(t *testing.T) {
	config, roots := ServerConfig(must(tls.LoadX509KeyPair("cert.pem", "key.pem"))), x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile("cert.pem")))
	agreed := func(offered ...tls.CurveID) tls.CurveID {
		listener := must(net.Listen("tcp", "127.0.0.1:0"))
		defer listener.Close()
		near := must(net.Dial("tcp", listener.Addr().String()))
		far := must(listener.Accept())
		defer near.Close()
		go tls.Server(far, config).Handshake()
		client := tls.Client(near, &tls.Config{RootCAs: roots, ServerName: "localhost", CurvePreferences: offered})
		expect(t, client.Handshake() == nil, "the handshake ends")
		return client.ConnectionState().CurveID
	}
	expect(t, agreed() == tls.X25519MLKEM768, "a current client gets the hybrid group")
	expect(t, agreed(tls.CurveP256) == tls.CurveP256, "an older client still connects")
}

func TestKeyExchange(t *testing.T) {
	share, finish, err := Offer()
	reply, agreed, err := Answer(must(share, err))
	expect(t, bytes.Equal(must(finish(must(reply, err))), agreed), "both sides agree")
	expect(t, fails(finish(reply[1:])), "a cut reply is refused")
	_, _, err = Answer(share[1:])
	expect(t, err != nil, "a cut share is refused")
	reply, agreed, err = Answer(must(os.ReadFile("share")))
	expect(t, errors.Join(err, os.WriteFile("reply", reply, 0o600), os.WriteFile("agreed", agreed, 0o600)) == nil, "it is written")
}

func TestNegotiation(t *testing.T) {
	modern, old := KeyExchanges[0], KeyExchanges[1]
	expect(t, must(Choose(KeyExchanges, []string{old, modern})) == modern, "new peers take the new method")
	expect(t, must(Choose(KeyExchanges, []string{old})) == old, "an old peer still connects")
	expect(t, fails(Choose(KeyExchanges, []string{"other"})), "no other method is taken")
	expect(t, string(Transcript(info)) == "\x00\x00\x00\x04info", "messages are framed")
}

func TestRotation(t *testing.T) {
	private, public, err := NewWrappingKey()
	version, sealed, err := EncryptTo(must(public, err), secret)
	expect(t, version == "v2" && bytes.Equal(must(Unwrap(private, must(sealed, err), []byte("record-v2"))), secret), "a new key")
	old := must(rsa.GenerateKey(rand.Reader, 2048))
	version, sealed, err = EncryptTo(&old.PublicKey, secret)
	expect(t, version == "v1" && bytes.Equal(must(rsa.DecryptOAEP(sha256.New(), nil, old, must(sealed, err), nil)), secret), "an old key")
}

func TestCirclSignatures(t *testing.T) {
	public, private, err := circl.NewSigningKey()
	signature := must(circl.Sign(must(private, err), secret))
	expect(t, circl.Verify(public, secret, signature) && !circl.Verify(public, info, signature), "it verifies its message alone")
}
