"""The auditor's folder."""

from shiproom.board.report.folder import CHECK_COMMAND, write_report

__all__ = ["CHECK_COMMAND", "write_report"]
