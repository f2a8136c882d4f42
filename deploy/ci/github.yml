# Copy to .github/workflows/shiproom-judge.yml, and set two variables for the organisation:
#   SHIPROOM_PIN          the pin that `shiproom gate install` printed
#   SHIPROOM_REQUIREMENT  what pip installs: a wheel's URL with its hash, or a Git URL with a commit
# Neither may come from the repository that is being judged.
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
      PIN: ${{ vars.SHIPROOM_PIN }}
      REQUIREMENT: ${{ vars.SHIPROOM_REQUIREMENT }}
      BEFORE: ${{ github.event.before }}
    steps:
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - run: python -I -m pip install "$REQUIREMENT"
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      # The tip before this push must still be in the history, which exposes a force push.
      - run: python -I -m shiproom judge . --trust "$PIN" --expect-head "$BEFORE"
