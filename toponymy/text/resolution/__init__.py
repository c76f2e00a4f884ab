"""Toponym resolution: decide which place each mention refers to.

`resolver.resolve_mentions` runs these steps:

1. `candidates` looks up each name in the gazetteer.
2. `qualifiers` rescores adjacent names such as "Athens, Georgia", and `coreference` groups the
   mentions into entities.
3. `context` adds entities for the user's hint and for areas that are named in passing.
4. `inference` computes the posterior of every candidate. Its docstring defines the model.
   `likelihood` defines each term, from the geometry in `candidate_matrices`.
5. `approximation` estimates a position for the entities that are not in the gazetteer.

Terms
-----
entity
    A group of mentions that refer to one place.
candidate
    A gazetteer place that an entity may refer to.
unknown place
    A place that is not in the gazetteer. Any name may refer to one.
weight
    How often a place is written about, expressed as an equivalent number of inhabitants.
match score
    The fraction of a place's mentions that use a given name: P(name | place).
qualifier
    A name that follows another to locate it: "Georgia" in "Athens, Georgia".
subject
    The entity with the role TARGET that the text is about.
focus
    The model's latent variable: the place in which the text is set. It is usually the subject's
    place, but a text without a subject has one too.
"""
