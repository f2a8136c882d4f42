"""Finds the places in one parsed file that use an algorithm."""
