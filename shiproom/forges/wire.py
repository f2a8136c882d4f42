"""The parts of the answers that Gitea and GitHub share."""

from typing import Annotated, Any, Literal

from pydantic import AliasPath, BaseModel, Field, StringConstraints

from shiproom.forges.api import PAGE_SIZE, Api
from shiproom.forges.protocol import CHECK, LONGEST_DESCRIPTION, CheckState, HostedRepository, PullRequest

Sha = Annotated[str, StringConstraints(pattern=r"^[0-9a-f]{40}$")]
# It goes into posts as a link, so nothing in it may act as Markdown.
WebUrl = Annotated[str, StringConstraints(pattern=r"^https?://[\w.:/%~+-]+$")]


def at(*path: str, **options: Any) -> Any:
    return Field(validation_alias=AliasPath(*path), **options)


class Pull(BaseModel):
    number: int
    state: Literal["open", "closed"]
    merged_at: str | None = None
    draft: bool = False
    html_url: WebUrl
    author: str = at("user", "login", default="ghost")
    base_branch: str = at("base", "ref")
    base_repository: int = at("base", "repo", "id")
    branch: str = at("head", "ref")
    # Gitea gives none for a while after the branch is deleted.
    head_commit: Sha | Literal[""] = at("head", "sha")
    # None once the fork is deleted.
    head_repository: int | None = at("head", "repo", "id", default=None)

    def value(self) -> PullRequest:
        return PullRequest(
            self.number,
            "merged" if self.merged_at else self.state,
            self.base_branch,
            self.branch,
            self.head_commit,
            f"refs/pull/{self.number}/head",
            self.author,
            self.html_url,
            # Gitea lets any reader open one without a branch or a fork, by a push to refs/for/.
            is_fork=self.head_repository != self.base_repository or self.branch.startswith("refs/pull/"),
            is_draft=self.draft,
        )


class Account(BaseModel):
    id: int
    login: str


class Listed(BaseModel):
    full_name: str
    clone_url: str
    ssh_url: str
    archived: bool


class SharedCalls:
    """What Gitea and GitHub do alike."""

    page_size = "per_page"

    def __init__(self, api: Api, path: str) -> None:
        self._api, self._path, self._repo = api, path, f"/repos/{path}"
        self._paged = {self.page_size: PAGE_SIZE}

    def pull(self, number: int) -> PullRequest:
        return self._api.get(Pull, f"{self._repo}/pulls/{number}").value()

    def create_pull(self, branch: str, base: str, title: str, body: str) -> PullRequest:
        made = self._api.create(Pull, f"{self._repo}/pulls", head=branch, base=base, title=title, body=body)
        return made.value()

    def edit_pull(self, number: int, title: str, body: str) -> None:
        self._api.send("PATCH", f"{self._repo}/pulls/{number}", title=title, body=body)

    def close_pull(self, number: int) -> None:
        self._api.send("PATCH", f"{self._repo}/pulls/{number}", state="closed")

    def set_check(self, pull: PullRequest, state: CheckState, description: str, link: str) -> None:
        said = {"description": description[:LONGEST_DESCRIPTION]} | ({"target_url": link} if link else {})
        self._api.send("POST", f"{self._repo}/statuses/{pull.head}", state=state, context=CHECK, **said)

    def members(self) -> list[HostedRepository]:
        listed = self._api.every(Listed, f"/orgs/{self._path}/repos", **self._paged)
        return [HostedRepository(r.full_name, r.clone_url, r.ssh_url) for r in listed if not r.archived]
