"""Count real place names by prefix and suffix, map them, and find those typical of an area."""
