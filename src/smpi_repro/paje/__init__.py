"""Any Paje file to tables, and tables to other formats. Knows nothing of SimGrid."""
