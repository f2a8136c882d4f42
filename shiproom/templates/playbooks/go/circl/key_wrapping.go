package circl

import (
	"crypto/rand"
	"errors"

	"github.com/cloudflare/circl/hpke"
)

// X-Wing is another name for MLKEM768-X25519.
var (
	suite  = hpke.NewSuite(hpke.KEM_XWING, hpke.KDF_HKDF_SHA256, hpke.AEAD_AES256GCM)
	scheme = hpke.KEM_XWING.Scheme()
)

// NewWrappingKey returns the private and the public key, as bytes to store.
func NewWrappingKey() (private, public []byte, err error) {
	publicKey, privateKey, err := scheme.GenerateKeyPair()
	if err != nil {
		return nil, nil, err
	}
	if private, err = privateKey.MarshalBinary(); err != nil {
		return nil, nil, err
	}
	public, err = publicKey.MarshalBinary()
	return private, public, err
}

func Wrap(public, plaintext, info []byte) ([]byte, error) {
	key, err := scheme.UnmarshalBinaryPublicKey(public)
	if err != nil {
		return nil, err
	}
	sender, err := suite.NewSender(key, info)
	if err != nil {
		return nil, err
	}
	enc, sealer, err := sender.Setup(rand.Reader)
	if err != nil {
		return nil, err
	}
	sealed, err := sealer.Seal(plaintext, nil)
	return append(enc, sealed...), err
}

func Unwrap(private, sealed, info []byte) ([]byte, error) {
	cut := scheme.CiphertextSize()
	if len(sealed) < cut {
		return nil, errors.New("the message is cut short")
	}
	key, err := scheme.UnmarshalBinaryPrivateKey(private)
	if err != nil {
		return nil, err
	}
	receiver, err := suite.NewReceiver(key, info)
	if err != nil {
		return nil, err
	}
	opener, err := receiver.Setup(sealed[:cut])
	if err != nil {
		return nil, err
	}
	return opener.Open(sealed[cut:], nil)
}
