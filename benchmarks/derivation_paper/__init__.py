"""A replication of the pipeline and tables of Liu and Wang (2024).

Results are in docs/methods/derivation.md.
"""
