"""The result of tagging a text: `Document`, `Mention` and `Role`."""

from dataclasses import dataclass
from enum import StrEnum

from toponymy.geo.place import Place


class Role(StrEnum):
    """How a named place relates to the subject of its text.

    The place is the subject (TARGET), contains it (PARENT), lies inside it (CHILD), borders it
    (ADJACENT), passes through it (CROSSING), or has none of these relations (INCIDENTAL).
    """

    TARGET = "target"
    PARENT = "parent"
    CHILD = "child"
    ADJACENT = "adjacent"
    CROSSING = "crossing"
    INCIDENTAL = "incidental"


@dataclass(frozen=True, slots=True)
class Mention:
    """One occurrence of a place name in a text.

    Attributes
    ----------
    start, end
        Character offsets into the document's text; `end` is exclusive.
    text
        The document's `text[start:end]`.
    role
        How the place relates to the subject of the text.
    confidence
        The probability that `role` is correct. It is an overestimate on news and social media
        posts.
    place
        The place that the name refers to, or None if it is unresolved.
    place_confidence
        The probability that `place` is correct; 0 if `place` is None.
    candidates
        Gazetteer places with this name, most probable first.
    role_corrected, place_corrected
        Whether the user chose the role or the place, which resolution then keeps.
    raw_confidence
        The model's probability for its role, before calibration.
    subject_priority, place_priority
        The order in which the user chose mentions as the subject, and assigned places to them: the
        latest choice has the highest value, and 0 means no choice.
    """

    start: int
    end: int
    text: str
    role: Role
    confidence: float
    place: Place | None = None
    place_confidence: float = 0.0
    candidates: tuple[Place, ...] = ()
    role_corrected: bool = False
    place_corrected: bool = False
    raw_confidence: float | None = None
    subject_priority: int = 0
    place_priority: int = 0

    @property
    def trust(self) -> float:
        """The uncalibrated role confidence, for which the resolver is tuned; 1 if corrected."""
        return 1.0 if self.role_corrected else self.raw_confidence or self.confidence


@dataclass(frozen=True)
class Document:
    """A tagged text.

    Attributes
    ----------
    text
        The input, unchanged.
    mentions
        The place names in text order.
    subject
        The place that the text is about, or None if there is none or it is unresolved.
    hint
        The user's description of where the text is from.
    subject_index
        The index in `mentions` of a mention of the subject, even if that is unresolved.
    """

    text: str
    mentions: list[Mention]
    subject: Place | None = None
    hint: str | None = None
    subject_index: int | None = None

    @property
    def subject_mention(self) -> Mention | None:
        """The mention at `subject_index`, or None if the text has no subject."""
        return None if self.subject_index is None else self.mentions[self.subject_index]

    @property
    def has_corrections(self) -> bool:
        """Whether the user corrected any role or place."""
        return any(m.role_corrected or m.place_corrected for m in self.mentions)

    def is_subject(self, mention: Mention) -> bool:
        """Return whether a mention refers to the subject.

        Parameters
        ----------
        mention
            A member of `mentions`.

        Returns
        -------
        bool
            True for a TARGET with the subject's place, if that place is one of its candidates or it
            has the subject's name.
        """
        subject = self.subject_mention
        if subject is None or mention.role != Role.TARGET or mention.place != subject.place:
            return False
        return (
            mention.place in mention.candidates
            or mention.text.casefold() == subject.text.casefold()
        )
