# Keep this file in another project, and name it as this project's CI/CD configuration file or include it.
# Set two variables for the group:
#   SHIPROOM_PIN          the pin that `shiproom gate install` printed
#   SHIPROOM_REQUIREMENT  what pip installs: a wheel's URL with its hash, or a Git URL with a commit
shiproom-judge:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
  script:
    - python -I -m pip install "$SHIPROOM_REQUIREMENT"
    - git update-ref "refs/heads/$CI_COMMIT_BRANCH" "$CI_COMMIT_SHA"
    # The tip before this push must still be in the history, which exposes a force push.
    - python -I -m shiproom judge . --trust "$SHIPROOM_PIN" --expect-head "$CI_COMMIT_BEFORE_SHA"
