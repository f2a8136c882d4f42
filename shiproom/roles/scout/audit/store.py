"""What the workspace keeps about an audit, under its id, and about a finding that one raised."""

from itertools import count
from pathlib import Path

from sqlalchemy import Connection

from shiproom.config import Workspace
from shiproom.errors import ShiproomError
from shiproom.roles.scout.audit.report import Audit
from shiproom.roles.scout.audit.validator import Answered
from shiproom.state import jobs, key_values
from shiproom.state.database import Database
from shiproom.workflow.artifacts import Artifact

# An audit that `shiproom audit` has asked for, and that no worker has queued yet.
REQUESTED = "audit-wish:"


class StoredAudit(Artifact):
    kind = "audit report"
    audit: Audit


class StoredAnswer(Artifact):
    kind = "audit answer"
    answer: Answered


def folder_of(workspace: Workspace, audit_id: str) -> Path:
    return workspace.root / "audits" / audit_id


def next_audit_id(db: Connection, workspace: Workspace) -> str:
    # Folders outlive a lost database, and a new audit must not resume an old one's.
    numbers = count((key_values.get(db, "audits") or 0) + 1)
    number = next(number for number in numbers if not folder_of(workspace, f"A{number}").exists())
    key_values.put(db, "audits", number)
    return f"A{number}"


def lane_of(audit_id: str) -> str:
    return f"audit:{audit_id}"


def request_audit(database: Database, workspace: Workspace, repo: str, person: str) -> str:
    with database.writing() as db:
        audit_id = next_audit_id(db, workspace)
        key_values.put(db, f"{REQUESTED}{audit_id}", {"repo": repo, "person": person})
    return audit_id


def result_of(database: Database, audit_id: str) -> Audit | None:
    """None while it waits or runs."""
    with database.reading() as db:
        # In this order, since a wish becomes a job and a job a report.
        if key_values.get(db, f"{REQUESTED}{audit_id}") or jobs.pending(db, lane=lane_of(audit_id)):
            return None
        report = StoredAudit.latest(db, audit_id)
    if report is None:
        raise ShiproomError(f"Audit {audit_id} ended without a report. `shiproom log` says why.")
    return report.audit
