"""Campaigns: one room, one set of questions and one card for many findings."""
