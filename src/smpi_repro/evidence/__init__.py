"""What can be known of a case or a trace."""
