"""The tabs of the Your data page. Uploads and trained atlases stay in their session."""
