"""Read named features with geometry from GIS files, gazetteers and tables.

A reader in `formats` yields `Layer` objects, `column_mapping` assigns their columns to roles,
`normalization` validates their rows and `deduplication` merges them. `reading` runs these steps.
"""
