"""A gate in production: its log, its monitor, and deciding on a cluster."""
