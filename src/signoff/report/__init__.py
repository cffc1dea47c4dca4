"""From results to words and HTML."""
