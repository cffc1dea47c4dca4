"""From a user's file or frame to a checked cohort, and back to a file."""
