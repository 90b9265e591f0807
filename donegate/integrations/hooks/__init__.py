"""Hooks for Claude Code and Codex. They start on every turn, so heavy imports stay lazy."""
