"""Confidence scores: how likely each prediction is to be right."""
