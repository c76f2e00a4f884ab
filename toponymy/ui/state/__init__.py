"""State that outlives a script run: per session, and shared by the whole server process."""
