"""What can be known of voices without torch."""
