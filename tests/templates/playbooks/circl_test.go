//go:build nist

package playbooks

import (
	"testing"

	"playbooks/circl"
)

func TestCirclOpensWhatTheStandardLibrarySeals(t *testing.T) {
	private, public, err := circl.NewWrappingKey()
	unseal := func(data, info []byte) ([]byte, error) { return circl.Unwrap(private, data, info) }
	checkSealing(t, must(circl.Wrap(must(public, err), secret, info)), unseal)
	checkSealing(t, must(Wrap(public, secret, info)), unseal)
}
