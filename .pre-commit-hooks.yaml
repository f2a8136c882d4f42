- id: shiproom-scan
  name: No new weak cryptography
  description: Fails on weak cryptography. Add `--baseline FILE` to the args to fail only on what is new.
  entry: shiproom scan .
  args: [--fail-on, below-policy]
  language: python
  # Constants and callers are resolved across files, so the whole tree is read.
  pass_filenames: false
