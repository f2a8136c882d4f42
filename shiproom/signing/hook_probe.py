"""Asks a remote whether our hook guards its branch, and what else it holds."""

import os
from pathlib import Path

from shiproom.repo import scratch_folder
from shiproom.repo.remote import contact, unreachable
from shiproom.signing.folder import Enrolment
from shiproom.signing.protocol import Gate
from shiproom.verify.objects import Git
from shiproom.verify.records import PROBE_REF, READS_VERSION_2, UPGRADE_HOOK, Policy, probe_answer

PROBE_SECONDS = 60
REFUSED_OTHERWISE = "A probe push was refused, but not by a gate with this pin."


def server_refs(url: str) -> dict[str, str]:
    """Every ref that the remote offers. A tag gives what it points at."""
    reply = contact(url, ["ls-remote", "origin", "refs/*"], PROBE_SECONDS)
    if reply.status:
        raise unreachable(url, reply)
    rows = (line.split("\t") for line in os.fsdecode(reply.output).split("\n") if line)
    return {ref.removesuffix("^{}"): oid for oid, ref in rows}


def probe_gate(enrolment: Enrolment, policy: Policy | None = None) -> Gate:
    """Pushes the deletion of a ref that never exists: the hook runs, and nothing can change."""
    with scratch_folder() as folder:
        git_dir = Path(folder, "probe.git")
        Git(git_dir).run("init", "--quiet", "--bare", "--template=", "--object-format=sha1")
        words = [f"--git-dir={git_dir}", "push", "--porcelain", "origin", f":{PROBE_REF}"]
        reply = contact(enrolment.url, words, PROBE_SECONDS)
    pin, branch = enrolment.pin, enrolment.branch
    if reply.status and probe_answer(pin, f"refs/heads/{branch}") in reply.stderr:
        if READS_VERSION_2 not in reply.stderr:
            is_strict = policy is None or policy.mode == "strict"
            return Gate(pin, branch, "enforced" if is_strict else "audited", UPGRADE_HOOK)
        return Gate(pin, branch, "enforced", "The hook refused a probe push, and named this pin.")
    if reply.status == 0:
        return Gate(
            pin, branch, "audited", "No hook refused a probe push. Only `judge` would notice a bypass."
        )
    if b"rejected]" not in reply.output:
        raise unreachable(enrolment.url, reply)
    said = " ".join(line[7:].strip() for line in reply.stderr.splitlines() if line.startswith("remote:"))
    return Gate(pin, branch, "audited", f"{REFUSED_OTHERWISE} {said[:400]}")
