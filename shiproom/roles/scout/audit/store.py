"""What the workspace keeps about an audit, under its id, and about a finding that one raised."""

from itertools import count
from pathlib import Path

from sqlalchemy import Connection

from shiproom.config import Workspace
from shiproom.errors import ShiproomError
from shiproom.roles.scout.audit.report import Audit
from shiproom.roles.scout.audit.validator import Answered
from shiproom.state import jobs, memos
from shiproom.state.database import Database
from shiproom.workflow.artifacts import Artifact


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
    numbers = count((memos.AUDIT_COUNT.get(db) or 0) + 1)
    number = next(number for number in numbers if not folder_of(workspace, f"A{number}").exists())
    memos.AUDIT_COUNT.put(db, number)
    return f"A{number}"


def lane_of(audit_id: str) -> str:
    return f"audit:{audit_id}"


def request_audit(database: Database, workspace: Workspace, repo: str, person: str) -> str:
    with database.writing() as db:
        audit_id = next_audit_id(db, workspace)
        memos.AUDIT_REQUEST.put(db, memos.AuditRequest(repo, person), audit_id)
    return audit_id


def result_of(database: Database, audit_id: str) -> Audit | None:
    """None while it waits or runs."""
    with database.reading() as db:
        # In this order, since a request becomes a job and a job a report.
        if memos.AUDIT_REQUEST.get(db, audit_id) or jobs.pending(db, lane=lane_of(audit_id)):
            return None
        report = StoredAudit.latest(db, audit_id)
    if report is None:
        raise ShiproomError(f"Audit {audit_id} ended without a report. `shiproom log` says why.")
    return report.audit
