package playbooks

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/rand"
)

// Key has a fixed size, since aes.NewCipher would take an old 16-byte key without a word.
type Key [32]byte

func NewKey() (key Key) {
	rand.Read(key[:])
	return key
}

func newAEAD(key Key) (cipher.AEAD, error) {
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return nil, err
	}
	return cipher.NewGCMWithRandomNonce(block)
}

func Seal(key Key, plaintext, associated []byte) ([]byte, error) {
	aead, err := newAEAD(key)
	if err != nil {
		return nil, err
	}
	return aead.Seal(nil, nil, plaintext, associated), nil
}

func Unseal(key Key, sealed, associated []byte) ([]byte, error) {
	aead, err := newAEAD(key)
	if err != nil {
		return nil, err
	}
	return aead.Open(nil, nil, sealed, associated)
}
