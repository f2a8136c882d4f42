"""A stand-in for GitLab's free tier. It answers with only the fields that shiproom and its tests read."""

from tests.support.forges.server import Failure, StandIn
from tests.support.repos import git

STATES = ("pending", "running", "success", "failed", "canceled", "skipped")


class GitLabStandIn(StandIn):
    kind, prefix, pull_ref = "gitlab", "/api/v4", "refs/merge-requests/{}/head"

    def group_projects(self, group, include_subgroups, with_shared, archived, per_page, page=1):
        """GET /groups/{id}/projects"""
        listed = (p for p in self.projects.values() if p.path.startswith(f"{group}/"))
        return [self.show_project(p.path) for p in listed if str(p.archived).lower() == archived]

    def show_project(self, path):
        """GET /projects/{id}"""
        found = self.project(path)
        return {
            "path_with_namespace": path,
            "visibility": "private" if found.private else "public",
            "http_url_to_repo": f"{self.url}/{path}.git",
            "ssh_url_to_repo": f"git@127.0.0.1:{path}.git",
            "only_allow_merge_if_pipeline_succeeds": found.pipelines_must_succeed,
        }

    def edit_project(self, path, only_allow_merge_if_pipeline_succeeds):
        """PUT /projects/{id}"""
        self.require_admin()
        self.project(path).pipelines_must_succeed = only_allow_merge_if_pipeline_succeeds
        return self.show_project(path)

    def branch(self, path, name):
        """GET /projects/{id}/repository/branches/{branch}"""
        found = self.project(path)
        return {"commit": {"id": found.tip(name)}, "protected": name in found.protections}

    def requests(self, path, state, target_branch, per_page, page=1):
        """GET /projects/{id}/merge_requests"""
        found = self.pulls_of(path)
        listed = [self._request(found, pull) for pull in reversed(found.pulls)]
        return [each for each in listed if (each["state"], each["target_branch"]) == (state, target_branch)]

    def request(self, path, number):
        """GET /projects/{id}/merge_requests/{merge_request_iid}"""
        found = self.pulls_of(path)
        return self._request(found, found.pull(number))

    def create_request(self, path, source_branch, target_branch, title, description):
        """POST /projects/{id}/merge_requests"""
        made = self.pulls_of(path).open_pull(source_branch, target_branch, title, description)
        return self.request(path, made.number)

    def edit_request(self, path, number, title=None, description=None, state_event=None):
        """PUT /projects/{id}/merge_requests/{merge_request_iid}"""
        pull = self.project(path).pull(number)
        pull.title, pull.body = title or pull.title, description or pull.body
        pull.state = {"close": "closed", None: pull.state}[state_event]
        return self.request(path, number)

    def create_status(self, path, sha, state, name, description="", target_url=None, ref=None):
        """POST /projects/{id}/statuses/{sha}"""
        found = self.project(path)
        if state not in STATES:
            raise Failure(400, "state does not have a valid value")
        if not (ref or git(found.bare, "branch", "--contains", sha)):
            raise Failure(404, "404 References for commit Not Found")
        status = {"id": len(found.statuses), "name": name, "status": state, "allow_failure": False}
        found.statuses.append((sha, {**status, "description": description, "target_url": target_url}))
        return found.statuses[-1][1]

    def statuses(self, path, sha, per_page, page=1):
        """GET /projects/{id}/repository/commits/{sha}/statuses"""
        return list({s["name"]: s for commit, s in self.project(path).statuses if commit == sha}.values())

    def protection(self, path, name):
        """GET /projects/{id}/protected_branches/{name}"""
        self.require_admin()
        if name not in self.project(path).protections:
            raise Failure(404, "404 Not found")
        return self.project(path).protections[name]

    def protect(self, path, name, push_access_level, merge_access_level):
        """POST /projects/{id}/protected_branches"""
        self.require_admin()
        if name in self.project(path).protections:
            raise Failure(409, f"Protected branch '{name}' already exists")
        self.project(path).protections[name] = {
            "allow_force_push": False,
            "push_access_levels": [{"access_level": push_access_level}],
            "merge_access_levels": [{"access_level": merge_access_level}],
        }
        return self.protection(path, name)

    def edit_protection(self, path, name, allow_force_push):
        """PATCH /projects/{id}/protected_branches/{name}"""
        self.protection(path, name)["allow_force_push"] = allow_force_push
        return self.protection(path, name)

    def _request(self, project, pull):
        return {
            "iid": pull.number,
            "title": pull.title,
            "description": pull.body,
            "state": "opened" if pull.state == "open" else pull.state,
            "source_branch": pull.branch,
            "target_branch": pull.base,
            "source_project_id": 2 if pull.fork else 1,
            "target_project_id": 1,
            "sha": pull.head,
            "draft": pull.draft,
            "author": {"username": "engineer"},
            "web_url": f"{self.url}/{project.path}/-/merge_requests/{pull.number}",
        }
