"""The API: one module for each kind of caller."""
