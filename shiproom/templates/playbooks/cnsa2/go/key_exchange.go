package playbooks

import "crypto/mlkem"

// Offer starts one handshake. The client sends share, and gives the reply to finish.
func Offer() (share []byte, finish func(reply []byte) ([]byte, error), err error) {
	kem, err := mlkem.GenerateKey1024()
	if err != nil {
		return nil, nil, err
	}
	return kem.EncapsulationKey().Bytes(), kem.Decapsulate, nil
}

func Answer(share []byte) (reply, secret []byte, err error) {
	kem, err := mlkem.NewEncapsulationKey1024(share)
	if err != nil {
		return nil, nil, err
	}
	secret, reply = kem.Encapsulate()
	return reply, secret, nil
}
