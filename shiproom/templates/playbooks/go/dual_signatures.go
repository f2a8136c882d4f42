package playbooks

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/sha256"
	"fmt"

	"filippo.io/mldsa"
)

const windowSeconds = 300

type Signatures struct {
	V1, V2    []byte
	Timestamp int64
}

// NewSigningKey makes a key. Store its Bytes, and load them with mldsa.NewPrivateKey.
func NewSigningKey() (*mldsa.PrivateKey, error) {
	return mldsa.GenerateKey(mldsa.MLDSA65())
}

func stamped(timestamp int64, body []byte) []byte {
	return fmt.Appendf(nil, "event-v2.%d.%s", timestamp, body)
}

func Sign(oldKey *ecdsa.PrivateKey, key *mldsa.PrivateKey, body []byte, now int64) (Signatures, error) {
	sum := sha256.Sum256(body)
	// shiproom: dual-sign until SUNSET_DATE
	v1, err := ecdsa.SignASN1(rand.Reader, oldKey, sum[:])
	if err != nil {
		return Signatures{}, err
	}
	v2, err := key.Sign(rand.Reader, stamped(now, body), &mldsa.Options{})
	return Signatures{v1, v2, now}, err
}

func Verify(oldPublic *ecdsa.PublicKey, public *mldsa.PublicKey, body []byte, s Signatures, now int64) bool {
	if s.Timestamp < now-windowSeconds || s.Timestamp > now+windowSeconds {
		return false
	}
	sum := sha256.Sum256(body)
	// shiproom: dual-sign until SUNSET_DATE
	oldHolds := ecdsa.VerifyASN1(oldPublic, sum[:], s.V1)
	return oldHolds && mldsa.Verify(public, stamped(s.Timestamp, body), s.V2, nil) == nil
}
