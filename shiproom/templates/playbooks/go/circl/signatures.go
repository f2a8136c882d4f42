package circl

import (
	"crypto/rand"

	"github.com/cloudflare/circl/sign/mldsa/mldsa65"
)

// NewSigningKey makes a key. Store each half with MarshalBinary.
func NewSigningKey() (*mldsa65.PublicKey, *mldsa65.PrivateKey, error) {
	return mldsa65.GenerateKey(rand.Reader)
}

func Sign(key *mldsa65.PrivateKey, message []byte) ([]byte, error) {
	signature := make([]byte, mldsa65.SignatureSize)
	return signature, mldsa65.SignTo(key, message, nil, true, signature)
}

func Verify(public *mldsa65.PublicKey, message, signature []byte) bool {
	return mldsa65.Verify(public, message, nil, signature)
}
