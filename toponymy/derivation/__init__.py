"""Infer which geographic features are named after which.

A link goes from a source feature to a derived feature that is named after it. `pipeline.infer`
extracts each name's stem (`stems`, `pointer`), pairs nearby features that share one (`candidates`),
computes the classifier's inputs for each pair (`pair_features`), scores them (`classifier`), and
keeps an acyclic set of links. In this package "feature" alone means a geographic feature.
"""
