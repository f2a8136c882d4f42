# Copy this to .github/workflows/shiproom-judge.yml in each gated repository, and fill in `env`.
#
# The values are written here, not kept in Actions variables: every repository has a pin of its own, and
# a repository's admin can override an organisation's variable without leaving a commit. Whoever can bypass
# the branch rules can edit this file as well, so run `judge` from somewhere else too.
name: shiproom judge
on:
  push:
    branches: [main]
permissions:
  contents: read
jobs:
  judge:
    runs-on: ubuntu-latest
    env:
      # What `shiproom gate install` printed for this repository.
      PIN: "THIS_REPOSITORYS_PIN"
      # What pip installs: a wheel's URL with its hash, or a Git URL with a commit.
      REQUIREMENT: "SHIPROOM_REQUIREMENT"
      BEFORE: ${{ github.event.before }}
    steps:
      - uses: actions/setup-python@v6
        with:
          python-version: "3.12"
      - run: python -I -m pip install "$REQUIREMENT"
      # The whole history comes with every tag, so `judge` also sees one that poses as the branch.
      - uses: actions/checkout@v6
        with:
          fetch-depth: 0
          persist-credentials: false
      # The tip before this push must still be in the history, which exposes a force push.
      - run: python -I -m shiproom judge . --trust "$PIN" --expect-head "$BEFORE" --rescan
