"""Pages and services that are reached over HTTP."""
