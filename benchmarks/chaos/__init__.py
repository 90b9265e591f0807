"""Kills, cuts and a full disk under load, checked against what really happened."""
