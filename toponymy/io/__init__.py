"""Read and write files: decoding, size limits, tables, name lists and streaming exports."""
