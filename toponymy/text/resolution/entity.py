"""The entity: a group of mentions that refer to one place."""

from dataclasses import dataclass, field

from toponymy.text.document import Role
from toponymy.text.resolution.candidates import Candidates
from toponymy.types import FloatArray

PROMINENT_PLACE_WEIGHT = 1e6  # a place with a greater weight is recognized without a qualifier
HIGH_ROLE_CONFIDENCE = 0.9  # a role with a greater confidence is treated as certain


@dataclass(eq=False)
class Entity:
    """A place that the text refers to, with the evidence about which place it is.

    Entities are compared and hashed by identity.

    Attributes
    ----------
    words
        The normalized words of the name, from `gazetteer_format.tokenize_name`.
    candidates
        The gazetteer places that the name may refer to. Entities share cached instances.
    match_scores
        `candidates.match_scores` after qualifiers are applied; shape (candidate count,).
    unknown_score
        The factor on the likelihood that the name refers to an unknown place: 1 by default, less if
        a qualifier supports a candidate, and 0 to exclude an unknown place.
    mention_indices
        Indices into the document's mentions. Empty for a hint or a context entity.
    role, role_confidence
        The role of the mentions, and the probability that it is correct.
    qualifier
        The entity that directly follows the name to locate it, if any.
    is_place_corrected
        Whether the user chose the place, or chose that there is none.
    """

    words: tuple[str, ...]
    candidates: Candidates
    match_scores: FloatArray
    unknown_score: float = 1.0
    mention_indices: list[int] = field(default_factory=list)
    role: Role = Role.INCIDENTAL
    role_confidence: float = 0.0
    qualifier: Entity | None = None
    is_place_corrected: bool = False
