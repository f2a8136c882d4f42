# What the board advises. Each piece of code gets a copy button there, so it must work as it stands.
next: "{{ parts.what_next(row, job) }}"
ship: Read {{ "its card" if count == 1 else "their cards" }}, then write {{ words("shipper", "ship", ids) }}.
renew-risk: To keep {{ "it" if count == 1 else "them" }}, write {{ parts.renew_risk(ids) }}.
campaign-go: Answer the campaign's questions, then write {{ words("migrator", "go", ids if count == 1 else "") }}.
show-card: No card shows {{ "it" if count == 1 else "them" }} yet. {{ words("scout", "status") }} posts the campaign's card now.
sunset: Once that day is over, {{ words("scout", "scan", row.finding.repo) }} opens it again if the old form is still there.
start-next: "{{ words('scout', 'start next') }} starts the most urgent finding."
start-all: "{{ words('scout', 'start all', family) }}"
scan: Write {{ words("scout", "scan", repo) }}.
scan-again: Once that is put right, write {{ words("scout", "scan", repo) }}.
resume: "{{ words('shipper', 'resume') }} ends that."
fell-back: Look for a rollback, an older image or a new proxy. {{ words("scout", "scan", repo) }} probes it again.
