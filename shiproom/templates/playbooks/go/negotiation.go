package playbooks

import (
	"encoding/binary"
	"errors"
	"slices"
)

var KeyExchanges = []string{
	"mlkem768x25519-sha256",
	"curve25519-sha256", // shiproom: fallback until SUNSET_DATE
}

func Choose(clientOffer, serverOffer []string) (string, error) {
	for _, method := range clientOffer {
		if slices.Contains(serverOffer, method) {
			return method, nil
		}
	}
	return "", errors.New("no key exchange in common")
}

// Transcript takes both offers as sent, both shares and the secret. The peers authenticate its hash.
func Transcript(messages ...[]byte) (framed []byte) {
	for _, message := range messages {
		framed = append(binary.BigEndian.AppendUint32(framed, uint32(len(message))), message...)
	}
	return framed
}
