# Keep this file in a project that only the security team can change, and name it as the CI/CD
# configuration file of each gated project, or include it there.
#
# The values are written here, not kept in CI/CD variables: every project has a pin of its own, and a
# project's variable overrides its group's. A project's maintainer can still switch the job off or change
# its environment, so run `judge` from somewhere else too.
shiproom-judge:
  image: python:3.12
  rules:
    - if: $CI_PIPELINE_SOURCE == "push" && $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH
  variables:
    GIT_DEPTH: "0"
  before_script:
    # What pip installs: a wheel's URL with its hash, or a Git URL with a commit.
    - python -I -m pip install "SHIPROOM_REQUIREMENT"
  script:
    # One line for each project, with the pin that `shiproom gate install` printed for it.
    - |
      case "$CI_PROJECT_PATH" in
        GROUP/PROJECT) pin=THIS_REPOSITORYS_PIN ;;
        *) echo "No pin is listed for $CI_PROJECT_PATH." >&2; exit 2 ;;
      esac
    - git update-ref "refs/heads/$CI_COMMIT_BRANCH" "$CI_COMMIT_SHA"
    # The tip before this push must still be in the history, which exposes a force push.
    - python -I -m shiproom judge . --trust "$pin" --expect-head "$CI_COMMIT_BEFORE_SHA" --rescan
