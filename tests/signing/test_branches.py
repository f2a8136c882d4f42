"""What the signer asks of a person's branch, and of the hook that must take it."""

from dataclasses import replace

import pytest

from shiproom.errors import Refused
from shiproom.verify.records import probe_answer
from tests.support.trust import commit_files, git, refusal


def test_46_a_candidate_that_is_not_the_merge_of_its_branch(service):
    request = service.branch_request()
    other = commit_files(service.clone, {"extra.py": "x\n"})
    padded = git(
        service.clone, "commit-tree", "-m", "x", "-p", request.base, "-p", request.tip, "HEAD^{tree}"
    )
    git(service.clone, "push", "-q", "origin", f"{padded}:refs/heads/a", f"{other}:refs/heads/b")
    for changes in ({"candidate": padded}, {"tip": other}, {"tip": None}):
        assert refusal(service.signer.approve, replace(request, **changes)) == "bad-candidate"
    assert f"net change of 2 commits up to `{request.tip[:10]}`" in service.signer.approve(request).card_line


def test_an_old_hook_is_noticed_before_the_order_is_spent(service):
    request, hook = service.branch_request(), service.bare / "hooks/pre-receive"
    order, current = service.order(service.card(service.signer.approve(request))), hook.read_text()
    answer = probe_answer(service.home.enrolment("pay").pin, "refs/heads/main")
    hook.write_text(f"#!/bin/sh\necho '{answer}'\nexit 1\n")
    assert refusal(service.signer.check_ship, order) == "hook-too-old"
    with pytest.raises(Refused, match="Install this release of shiproom"):
        service.signer.ship(order, service.tested())
    hook.write_text(current)
    service.signer.ship(order, service.tested())
    assert git(service.bare, "rev-parse", "main^2") == request.tip
