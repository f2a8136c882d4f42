"""The scout's audit: a fixed sequence in which suspicions become findings only through evidence."""

from shiproom.roles.scout.audit.report import Audit, Item, Question, render_report
from shiproom.roles.scout.audit.rules import AuditRule, load_rules
from shiproom.roles.scout.audit.sequence import run_audit
from shiproom.roles.scout.audit.validator import Answered

__all__ = [
    "Answered",
    "Audit",
    "AuditRule",
    "Item",
    "Question",
    "load_rules",
    "render_report",
    "run_audit",
]
