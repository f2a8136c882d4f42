package playbooks

import "crypto/tls"

// ServerConfig sets no MaxVersion. Leaving CurvePreferences out is as good: the default is hybrid.
func ServerConfig(certificate tls.Certificate) *tls.Config {
	return &tls.Config{
		Certificates:     []tls.Certificate{certificate},
		MinVersion:       tls.VersionTLS12,
		CurvePreferences: []tls.CurveID{tls.X25519MLKEM768, tls.X25519, tls.CurveP256},
	}
}
