"""What the commands do: loops over `replay`."""
