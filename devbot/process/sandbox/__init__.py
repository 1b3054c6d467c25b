"""Confining agent-written code with bubblewrap. docs/security.md says what that covers."""
