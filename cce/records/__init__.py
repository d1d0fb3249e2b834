"""What a record is: its fields, its signature, its group, and where it waits on disk."""
