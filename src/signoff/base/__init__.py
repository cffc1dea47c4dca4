"""Errors, whole-file writes and the types that every layer shares."""
