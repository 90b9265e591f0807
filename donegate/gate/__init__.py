"""Runs, their decision and their store."""
