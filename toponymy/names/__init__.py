"""Atlases: models of P(name | location), and the tools that query, evaluate and store them."""
