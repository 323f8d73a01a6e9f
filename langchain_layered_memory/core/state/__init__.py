"""What a process holds in memory of the store, and how it stays in step with it."""
