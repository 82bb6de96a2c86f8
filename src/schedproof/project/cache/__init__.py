"""Keeps results by the content of all that they depend on. docs/guide/gate.md says what that is."""
