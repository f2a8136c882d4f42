"""The migrator asks, stores constraints and writes the fix."""
