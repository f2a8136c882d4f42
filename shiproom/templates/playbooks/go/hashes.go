package playbooks

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"strings"
)

func Digest(data []byte) string {
	return fmt.Sprintf("sha256:%x", sha256.Sum256(data))
}

func Tag(key, data []byte) string {
	mac := hmac.New(sha256.New, key)
	mac.Write(data)
	return fmt.Sprintf("%x", mac.Sum(nil))
}

func Matches(data []byte, stored string) bool {
	if strings.Contains(stored, ":") {
		return hmac.Equal([]byte(Digest(data)), []byte(stored))
	}
	return matchesUnlabelled(data, stored)
}

// shiproom: legacy-read until SUNSET_DATE
func matchesUnlabelled(data []byte, stored string) bool {
	return hmac.Equal(fmt.Appendf(nil, "%x", sha1.Sum(data)), []byte(stored))
}
