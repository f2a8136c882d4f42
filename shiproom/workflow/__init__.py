"""What all agents share: a finding's life cycle, transactions, job attempts and artifacts."""
