"""Source in, findings out."""
