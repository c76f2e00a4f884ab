"""Training of a large atlas: millions of places, about 12,000 units, many countries."""
