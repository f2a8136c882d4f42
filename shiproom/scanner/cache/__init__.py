"""Results kept from earlier scans, each with what it depended on."""
