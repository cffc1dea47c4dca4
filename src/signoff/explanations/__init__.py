"""Explanations of single predictions, their scores E and S, and the trust rule of Yu et al."""
