"""Hooks for Claude Code and Codex.

They start on every turn and call, so heavy imports stay lazy, and dataclasses are given no method
that is not used: each is compiled at import.
"""
