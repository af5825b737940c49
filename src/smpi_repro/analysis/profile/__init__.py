"""Where the ranks spend their time, and what they send to one another."""
