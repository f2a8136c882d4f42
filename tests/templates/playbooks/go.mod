module playbooks

go 1.26

require filippo.io/mldsa v1.0.0

require (
	github.com/cloudflare/circl v1.6.1
	golang.org/x/crypto v0.11.1-0.20230711161743-2e82bdd1719d // indirect
	golang.org/x/sys v0.10.0 // indirect
)
