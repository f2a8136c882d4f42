package playbooks

import (
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"strings"
)

// Transform is the new algorithm's seal or unseal, with its key.
type Transform func(data, info []byte) ([]byte, error)

func Write(seal Transform, plaintext []byte) (string, error) {
	sealed, err := seal(plaintext, []byte("record-v2"))
	if err != nil {
		return "", err
	}
	return "v2." + base64.StdEncoding.EncodeToString(sealed), nil
}

func Read(unseal Transform, loadOldKey func() (*rsa.PrivateKey, error), record string) ([]byte, error) {
	// Old records are bare base64, which has no full stop.
	version, payload, versioned := strings.Cut(record, ".")
	if !versioned {
		return decryptOld(loadOldKey, record)
	}
	if version != "v2" {
		return nil, fmt.Errorf("unknown record version %q", version)
	}
	sealed, err := base64.StdEncoding.DecodeString(payload)
	if err != nil {
		return nil, err
	}
	return unseal(sealed, []byte("record-v2"))
}

// shiproom: legacy-read until SUNSET_DATE
func decryptOld(loadOldKey func() (*rsa.PrivateKey, error), record string) ([]byte, error) {
	sealed, err := base64.StdEncoding.DecodeString(record)
	if err != nil {
		return nil, err
	}
	key, err := loadOldKey()
	if err != nil {
		return nil, err
	}
	return rsa.DecryptOAEP(sha256.New(), nil, key, sealed, nil)
}
