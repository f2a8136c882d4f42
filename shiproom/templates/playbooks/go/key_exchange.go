package playbooks

import (
	"crypto/ecdh"
	"crypto/mlkem"
	"crypto/rand"
	"crypto/sha256"
	"errors"
)

// Offer starts one handshake. The client sends share, and gives the reply to finish.
func Offer() (share []byte, finish func(reply []byte) ([]byte, error), err error) {
	kem, err := mlkem.GenerateKey768()
	if err != nil {
		return nil, nil, err
	}
	curve, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	share = append(kem.EncapsulationKey().Bytes(), curve.PublicKey().Bytes()...)
	return share, func(reply []byte) ([]byte, error) {
		if len(reply) != mlkem.CiphertextSize768+32 {
			return nil, errors.New("the reply has the wrong length")
		}
		kemSecret, err := kem.Decapsulate(reply[:mlkem.CiphertextSize768])
		if err != nil {
			return nil, err
		}
		peer, err := ecdh.X25519().NewPublicKey(reply[mlkem.CiphertextSize768:])
		if err != nil {
			return nil, err
		}
		curveSecret, err := curve.ECDH(peer)
		if err != nil {
			return nil, err
		}
		secret := sha256.Sum256(append(kemSecret, curveSecret...))
		return secret[:], nil
	}, nil
}

func Answer(share []byte) (reply, secret []byte, err error) {
	if len(share) != mlkem.EncapsulationKeySize768+32 {
		return nil, nil, errors.New("the share has the wrong length")
	}
	kem, err := mlkem.NewEncapsulationKey768(share[:mlkem.EncapsulationKeySize768])
	if err != nil {
		return nil, nil, err
	}
	peer, err := ecdh.X25519().NewPublicKey(share[mlkem.EncapsulationKeySize768:])
	if err != nil {
		return nil, nil, err
	}
	curve, err := ecdh.X25519().GenerateKey(rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	curveSecret, err := curve.ECDH(peer)
	if err != nil {
		return nil, nil, err
	}
	kemSecret, ciphertext := kem.Encapsulate()
	sum := sha256.Sum256(append(kemSecret, curveSecret...))
	return append(ciphertext, curve.PublicKey().Bytes()...), sum[:], nil
}
