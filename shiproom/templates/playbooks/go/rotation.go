package playbooks

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"fmt"
)

// EncryptTo returns the format's version and the sealed data. NewWrappingKey makes every new key.
func EncryptTo(recipient any, plaintext []byte) (string, []byte, error) {
	switch key := recipient.(type) {
	case []byte:
		sealed, err := Wrap(key, plaintext, []byte("record-v2"))
		return "v2", sealed, err
	case *rsa.PublicKey:
		// shiproom: fallback until SUNSET_DATE
		sealed, err := rsa.EncryptOAEP(sha256.New(), rand.Reader, key, plaintext, nil)
		return "v1", sealed, err
	}
	return "", nil, fmt.Errorf("unknown kind of key %T", recipient)
}
