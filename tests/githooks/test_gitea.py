"""The printed hook on a real forge, reached as people reach it."""

from base64 import b64encode

from tests.support.gitea import PASSWORD, running_gitea
from tests.support.programs import shiproom
from tests.support.trust import Service, attempt, command, commit_files, git, write_workspace


def test_the_gate_on_gitea_over_https_and_ssh(tmp_path, monkeypatch):
    with running_gitea() as gitea:
        settings = gitea.git_settings(tmp_path)
        monkeypatch.setenv("GIT_CONFIG_GLOBAL", settings)
        monkeypatch.delenv("GIT_SSL_CAINFO", raising=False)
        as_person = {"env": {"GIT_CONFIG_GLOBAL": settings}}
        service, https, ssh = Service.create(tmp_path), gitea.url("https", "pay"), gitea.url("ssh", "pay")
        assert gitea.call("POST", "/user/repos", name="pay", private=True, default_branch="main").ok
        git(service.clone, "push", "-q", https, "main", **as_person)
        workspace = write_workspace(service, pay=https)
        install = ("-C", tmp_path, "gate", "install", "pay")

        printed = shiproom(*install, "--print-hook", "--python", gitea.python)
        assert printed.returncode == 0 and PASSWORD not in printed.stdout + printed.stderr, printed.stderr
        assert workspace.load().repos["pay"].gate == "audited"
        hook = gitea.folder / "repositories/lead/pay.git/hooks/pre-receive.d/shiproom"
        hook.write_text(printed.stdout)
        hook.chmod(0o755)

        git(service.clone, "remote", "set-url", "origin", ssh)
        for setting in git(tmp_path, "config", "--file", settings, "--list").splitlines():
            git(service.clone, "config", *setting.split("=", 1))
        for finding, url in (("F1", https), ("F2", ssh)):
            write_workspace(service, pay=url)
            assert "is enforced" in command(*install)[1]
            shipped = service.ship(finding)
            service.sync()
            commit_files(service.clone, {"direct": finding})
            assert "[unsigned-commit]" in attempt(service.clone, "push", url, "HEAD:main").stderr

        git(service.clone, "push", "-q", "origin", "HEAD:refs/heads/work")
        content = b64encode(b"from the web").decode()
        assert not gitea.call("POST", "/repos/lead/pay/contents/web.txt", content=content, branch="main").ok
        assert gitea.call("POST", "/repos/lead/pay/contents/web.txt", content=content, branch="work").ok
        assert gitea.call("GET", "/repos/lead/pay/branches/main").json()["commit"]["id"] == shipped.commit
        code, words = command("-C", tmp_path, "judge", "pay")
        assert code == 0 and "PASSED: 2 ships" in words
