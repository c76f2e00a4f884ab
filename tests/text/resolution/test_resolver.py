"""Resolution of mentions whose spans and roles are given as markup.

`[Athens|T]` is a mention with the role TARGET, and `[Athens|T.5]` one with a confidence of 0.5. The
letters are the keys of `ROLE_BY_LETTER`.
"""

import re
from dataclasses import replace
from itertools import permutations

import pytest
from hypothesis import given
from hypothesis import strategies as st

from toponymy.errors import InputError
from toponymy.geo.distance import compute_haversine_km
from toponymy.text.document import Mention, Role
from toponymy.text.pipeline import correct, transfer_corrections
from toponymy.text.resolution.resolver import resolve_mentions

ROLE_BY_LETTER = dict(zip("TPCAXI", Role, strict=True))
MENTION_MARKUP = re.compile(r"\[([^|]+)\|([A-Z])(\.\d+)?\]")


def resolve_markup(markup, hint=None):
    text, mentions, previous_end = "", [], 0
    for match in MENTION_MARKUP.finditer(markup):
        text += markup[previous_end : match.start()]
        start, confidence = len(text), float(match[3] or 0.97)
        mentions.append(
            Mention(start, start + len(match[1]), match[1], ROLE_BY_LETTER[match[2]], confidence)
        )
        text, previous_end = text + match[1], match.end()
    return resolve_mentions(text + markup[previous_end:], mentions, hint=hint)


def describe_place(place):
    """Return "town Ohio" in the US and "town GR" elsewhere, prefixed with "~" if approximate."""
    if place is None:
        return None
    area = place.country or "-"
    if place.country == "US" and place.kind not in ("country", "river"):
        area = (place.name, *place.parents)[-2]
    return f"{'~' if place.radius_km else ''}{place.kind} {area}"


def describe_resolved_places(markup, hint=None):
    return [describe_place(mention.place) for mention in resolve_markup(markup, hint).mentions]


def compute_distance_km(place, lat, lon):
    return compute_haversine_km(place.lat, place.lon, lat, lon)


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        # Roles disambiguate.
        ("[London|T] is a city in southwestern [Ontario|P].", ["town CA", "province CA"]),
        (
            "On [York Street|T] in [London|P], before a trip to [Ontario|I.8].",
            ["~place GB", "town GB", "province CA"],
        ),
        ("At a cafe in [Paris|T], then off to [Texas|I].", ["town FR", "province Texas"]),
        ("[Newark|T] borders [Heath|A] and [Granville|A].", ["town Ohio"] * 3),
        ("[Georgia|T] has its capital at [Tbilisi|C].", ["country GE", "town GE"]),
        ("[Georgia|T] has its capital at [Atlanta|C].", ["province Georgia", "town Georgia"]),
        (
            "[Paris|T] is in [Texas|P]. It was named after [Paris|I], [France|I].",
            ["town Texas", "province Texas", "town FR", "country FR"],
        ),
        ("[Memphis|T] lies on the [Mississippi|X].", ["town Tennessee", "river US"]),
        # Abbreviations and capitals.
        ("STORM HITS [FT. WAYNE|T], [IND.|P]", ["town Indiana", "province Indiana"]),
        ("[DOVER|T], [Del.|P] — Officials said", ["town Delaware", "province Delaware"]),
        ("[WASHINGTON|T] (AP) — Officials said", ["town District of Columbia"]),
        ("[Springfield|I], [MO|I]", ["town Missouri", "province Missouri"]),
        ("[Lafayette|I], [LA|I]", ["town Louisiana", "province Louisiana"]),
        ("Back in [LA|T]", ["town California"]),
        ("[Charleston|I], [W. Va|I].", ["town West Virginia", "province West Virginia"]),
        ("[Mt. Vernon|I], [Ill.|I]", ["town Illinois", "province Illinois"]),
        ("[St Johns|I], [N.L.|I]", ["town CA", "province CA"]),
        ("[Perth|I], [WA|I]", ["town AU", "province AU"]),
        ("[Vancouver|I], [WA|I]", ["town Washington", "province Washington"]),
        ("the [UK|I], the [U.S.|I] and the [UAE|I]", ["country GB", "country US", "country AE"]),
        ("at the airport in [denver|T]", ["town Colorado"]),
        # The most prominent candidate, unless the text says otherwise.
        ("[Nairobi|T]", ["town KE"]),
        ("He flew to [Athens|I]", ["town GR"]),
        ("He flew to [Moscow|T]", ["town RU"]),
        ("He flew to [Bombay|T]", ["town IN"]),
        ("He flew to [New York|T]", ["town New York"]),
        ("[Athens|I], [Georgia|I]", ["town Georgia", "province Georgia"]),
        ("[Moscow|I], [Idaho|I]", ["town Idaho", "province Idaho"]),
        ("[Mexico|I], [Missouri|I]", ["town Missouri", "province Missouri"]),
        ("[New York|I], [New York|I]", ["town New York", "province New York"]),
        ("The state of [Georgia|I] said no", ["province Georgia"]),
        ("[Cambridge|T] police and Massachusetts State Police", ["town Massachusetts"]),
        # A list is not an address.
        (
            "[Boston|I], [New York|I] and [Chicago|I]",
            ["town Massachusetts", "town New York", "town Illinois"],
        ),
        (
            "[Nevada|I], [Texas|I] and [Ohio|I]",
            ["province Nevada", "province Texas", "province Ohio"],
        ),
        (
            "[Paris|I], [Texas|I] and [Rome|I], [Georgia|I]",
            ["town Texas", "province Texas", "town Georgia", "province Georgia"],
        ),
        ("[Oregon|I] and [Washington|I]", ["province Oregon", "province Washington"]),
        ("[Washington|I] and [Moscow|I]", ["town District of Columbia", "town RU"]),
        ("In [Geneva|T], [Russia|I] said no", ["town CH", "country RU"]),
        # Spelling.
        ("[Cordoba|T], [Spain|P]", ["town ES", "country ES"]),
        ("[Sao Paulo|I] and [Lodz|I]", ["town BR", "town PL"]),
        ("[San\n  Francisco|T]", ["town California"]),
        ("[Phila-\ndelphia|T]", ["town Pennsylvania"]),
        ("[🎉Denver|T]", ["town Colorado"]),
        ("[Москва|T]", ["town RU"]),
        # Regions and waters are not towns.
        ("[Western Europe|I]", ["region -"]),
        ("the [Middle East|I]", ["region -"]),
        ("[Africa|I]", ["continent -"]),
        ("[Southern California|T]", ["~region California"]),
        ("[Lake Victoria|I] and the [Nile|I]", ["lake -", "river -"]),
        ("the [Pacific|I] and the [Alps|I]", ["sea -", "range -"]),
        ("[Province of Pavia|I]", ["province IT"]),
        # One incorrect role does not change a prominent place.
        (
            "[Lyon|T], in [France|P], is twinned with [Boston|P.6].",
            ["town FR", "country FR", "town Massachusetts"],
        ),
        ("[Ohio|T.6] has [Columbus|P.6].", ["province Ohio", "town Ohio"]),
    ],
)
def test_names_resolve_to_expected_places(markup, expected):
    assert describe_resolved_places(markup) == expected


@pytest.mark.parametrize(
    "markup",
    [
        "[Hobbiton|T] is a village in the [Shire|P], west of [Bree|I] and far from [Mordor|I].",
        "They rode from [Rohan|I] to [Gondor|I], past [Dale|I] and [Rivendell|I].",
        "[Winterfell|T] is a castle in the [North|P] of [Westeros|P].",
        "[Springfield|T] is a town in the [Kingdom of Zarnovia|P].",
        "[Riverton|T] is the capital of [Eldoria|P].",
        "[Ashford|T] lies in [Vael Morran|P], beside [Thessmarch|A] and [Korrigal|A].",
        "The ship left [Tatooine|I] for [Naboo|I] and [Endor|I].",
    ],
)
def test_fictional_names_have_low_place_confidence(markup):
    assert [
        mention.text
        for mention in resolve_markup(markup).mentions
        if mention.place_confidence >= 0.5
    ] == []


def test_unknown_name_without_anchor_is_unresolved():
    document = resolve_markup("[Zwinglikon|T] is lovely, unlike [Quorvane|I].")
    assert document.subject is None
    assert [(mention.place, mention.place_confidence) for mention in document.mentions] == [
        (None, 0)
    ] * 2


def test_unknown_subject_is_located_in_smallest_parent():
    place = resolve_markup(
        "[Quorvane|T] is in [Gem County|P], [Idaho|P], [United States|P]."
    ).subject
    assert place.name == "Quorvane"
    assert place.parents == ("Gem County", "Idaho", "United States")
    assert compute_distance_km(place, 44.06, -116.4) < place.radius_km < 80
    assert place.geonames_id is None


def test_parents_override_prominent_namesake():
    place = resolve_markup("[Nairobi|T] is a hamlet in [Gem County|P], [Idaho|P].").subject
    assert describe_place(place) == "~place Idaho"


@pytest.mark.parametrize("markup", ["[Madrid|T], [Ohio|P]", "[Nairobi|I], [OH|I]"])
def test_qualifier_overrides_prominent_namesake(markup):
    assert describe_resolved_places(markup) == ["~place Ohio", "province Ohio"]


def test_inconsistent_parent_is_ignored():
    place = resolve_markup("[Quorvane|T] is in [Peru|P], west of [Greenwich|P.6].").subject
    assert place.country == "PE"


@pytest.mark.parametrize(
    ("phrase", "lat", "lon"),
    [
        ("40 km north of", 47.86, 8.72),
        ("ten miles (16 km) to the south-east of", 47.40, 8.88),
    ],
)
def test_distance_and_bearing_refine_unknown_subject(phrase, lat, lon):
    place = resolve_markup(f"[Quorvane|T] is {phrase} [Winterthur|I] in [Europe|P].").subject
    assert compute_distance_km(place, lat, lon) < 3
    assert place.radius_km < 30


def test_neighbors_refine_unknown_subject():
    place = resolve_markup("[Quorvane|T], in [Texas|P], borders [Plano|A] and [Frisco|A].").subject
    assert compute_distance_km(place, 33.08, -96.76) < place.radius_km < 60


def test_unknown_child_is_located_in_subject():
    child = resolve_markup("[Leeds|T] has a pub called [The Quorvane Arms|C].").mentions[1].place
    assert child.parents[0] == "Leeds"
    assert child.radius_km < 30


def test_crossing_river_does_not_resolve_to_distant_namesake():
    river = resolve_markup("[London|T], [Ontario|P], is on the [Thames River|X].").mentions[2].place
    assert describe_place(river) == "~river CA"


def test_place_confidence_is_distinct_from_role_confidence():
    ambiguous = resolve_markup("[Springfield|T.99]").mentions[0]
    qualified = resolve_markup("[Springfield|T.4], [Illinois|P.4]").mentions[0]
    assert ambiguous.place_confidence < 0.5 < 0.9 < qualified.place_confidence
    assert (ambiguous.confidence, qualified.confidence) == (0.99, 0.4)
    assert ambiguous.candidates[0] == ambiguous.place
    assert len({place.parents for place in ambiguous.candidates}) > 10


@pytest.mark.parametrize(
    ("name", "hint", "expected"),
    [
        ("Athens", "Ohio", "town Ohio"),
        ("Athens", "this is an Ohio paper", "town Ohio"),
        ("Athens", "news from ohio", "town Ohio"),
        ("Athens", "A New York paper", "town New York"),
        ("Dublin", "OH", "town Ohio"),
        ("London", "Madison County, Ohio", "town Ohio"),
        ("London", "a Canadian blog", "town CA"),
        ("Paris", "near Dallas", "town Texas"),
        ("Nairobi", "Ohio", "town KE"),
        ("Athens", "  ", "town GR"),
    ],
)
def test_hint_favors_nearby_candidate_if_one_exists(name, hint, expected):
    assert describe_resolved_places(f"A fire in [{name}|T].", hint) == [expected]


@pytest.mark.parametrize("hint", ["qwzx", "this is a local paper", "?!", "Ohio " * 100, 7])
def test_invalid_hint_is_rejected(hint):
    with pytest.raises(InputError, match="hint"):
        resolve_markup("[Athens|T]", hint)


def get_candidate(document, index, label):
    return next(
        place for place in document.mentions[index].candidates if describe_place(place) == label
    )


def test_place_correction_propagates_to_other_mentions():
    before = resolve_markup("[Athens|T] beat [Dublin|I]. [Athens|T] cheered.")
    ohio = get_candidate(before, 0, "town Ohio")
    after = correct(before, 0, place=ohio)
    assert after.subject == after.mentions[2].place == ohio
    assert after.mentions[0].place_confidence == 1
    assert after.mentions[0].candidates == before.mentions[0].candidates
    assert describe_place(after.mentions[1].place) == "town Ohio"
    assert describe_place(before.subject) == "town GR"


def test_role_correction_propagates_to_other_mentions():
    before = resolve_markup("[York Street|T] is in [London|P]. So much for [Ontario|I].")
    after = correct(before, 2, role=Role.PARENT)
    assert [before.subject.country, after.subject.country] == ["GB", "CA"]


def test_corrected_target_becomes_subject():
    document = correct(resolve_markup("[Oslo|T], [Oslo|T] and [Lima|I]"), 2, role="target")
    assert document.subject.name == "Lima"


def test_correction_preserves_earlier_corrections_and_hint():
    document = resolve_markup("[Paris|T] sang in [Athens|I] and [Dublin|I].", "Ohio")
    document = correct(document, 0, place=None)
    document = correct(document, 1, place=get_candidate(document, 1, "town GR"))
    document = correct(document, 1, role=Role.ADJACENT)
    assert [describe_place(mention.place) for mention in document.mentions[:2]] == [None, "town GR"]
    assert (document.subject, document.hint) == (None, "Ohio")


def test_two_mentions_of_a_name_can_be_given_different_places():
    document = resolve_markup("[Athens|I] is not like [Athens|I].")
    document = correct(document, 0, place=get_candidate(document, 0, "town Ohio"))
    document = correct(document, 1, place=get_candidate(document, 1, "town GR"))
    assert [describe_place(mention.place) for mention in document.mentions] == [
        "town Ohio",
        "town GR",
    ]


def test_invalid_corrections_are_rejected():
    document = resolve_markup("[Oslo|T] and [Lima|I]")
    for index, change in [(2, {}), (0, {"role": "boss"}), (1, {"place": document.subject})]:
        with pytest.raises(InputError):
            correct(document, index, **change)


def test_subject_is_shared_by_all_entity_batches():
    filler = " ".join(f"[Quorvane {number}|I] and" for number in range(200))
    assert (
        describe_resolved_places(f"[Athens|T], [Ohio|P]. {filler} [Albany|A].")[-1] == "town Ohio"
    )


NAMES = ["Athens", "Georgia", "MO", "Nile", "Fiji", "West Texas", "Europe", "Quorvane", "🎉", "the"]
MENTION_SPECS = st.tuples(
    st.sampled_from(NAMES) | st.text(st.characters(exclude_characters="[]|"), min_size=1),
    st.sampled_from(
        [role + confidence_suffix for role in ROLE_BY_LETTER for confidence_suffix in ("", ".3")]
    ),
    st.sampled_from([", ", " ", " in ", " and ", ". ", " 900 miles north of ", " county "]),
)


@given(st.lists(MENTION_SPECS, max_size=8), st.sampled_from([None, "Ohio"]))
def test_arbitrary_mentions_resolve_deterministically_to_valid_places(mention_specs, hint):
    document = resolve_markup(
        "".join(f"[{name}|{role}]{separator}" for name, role, separator in mention_specs), hint
    )
    assert [mention.text for mention in document.mentions] == [name for name, _, _ in mention_specs]
    for mention in document.mentions:
        assert 0 <= mention.place_confidence <= 1
        assert (mention.place is None) == (mention.place_confidence == 0)
        if place := mention.place:
            assert abs(place.lat) <= 90
            assert abs(place.lon) <= 180
            assert place.radius_km is None or 0 < place.radius_km < 25_000
    unresolved_mentions = [
        replace(mention, place=None, place_confidence=0, candidates=())
        for mention in document.mentions
    ]
    assert resolve_mentions(document.text, unresolved_mentions, hint=hint) == document


def test_single_real_namesake_among_fictional_names_is_unresolved():
    fantasy_document = resolve_markup(
        "[Rivendell|T] is past [Weathertop|I] and [Amon Hen|I], far from [Bree|I]."
    )
    assert not any(mention.place for mention in fantasy_document.mentions)
    comic_document = resolve_markup(
        "[Gotham|T] is home of [Batman|C.8], by [Metropolis|A] and [Bludhaven|A]."
    )
    assert comic_document.subject is None


@pytest.mark.parametrize("indices", [*permutations([0, 2, 3])])
def test_latest_target_choice_is_the_subject(indices):
    document = resolve_markup("[Oslo|T], [Oslo|T], [Lima|I] and [Cairo|I]")
    for index in [*indices, indices[0]]:
        document = correct(document, index, role="target")
        assert document.subject.name == document.mentions[index].text


def test_retracting_a_target_restores_the_previous_subject():
    document = resolve_markup("[Oslo|T], [Lima|I] and [Cairo|I]")
    for index, role in [(1, "target"), (2, "target"), (2, "incidental")]:
        document = correct(document, index, role=role)
    assert document.subject.name == "Lima"


@pytest.mark.parametrize("indices", [*permutations(range(3), 2)])
def test_latest_place_choice_is_the_subject(indices):
    document = resolve_markup("[Athens|T] won. [Athens|T] cheered. [Athens|T] slept.")
    for index, expected in zip(indices, ["town Ohio", "town Georgia"], strict=True):
        document = correct(document, index, place=get_candidate(document, index, expected))
        assert describe_place(document.subject) == expected
    assert document.mentions[3 - sum(indices)].place == document.subject


@pytest.mark.parametrize(
    "markup", ["[Athens|T], [Georgia|P]. Go, [Athens|T]!", "[Athens|T] won. Go, [Athens|I.5]!"]
)
def test_place_choice_on_a_later_mention_moves_the_subject(markup):
    document = resolve_markup(markup)
    index = len(document.mentions) - 1
    document = correct(document, index, place=get_candidate(document, index, "town Ohio"))
    assert describe_place(document.subject) == "town Ohio"


def test_place_choice_for_another_name_keeps_the_subject():
    document = correct(resolve_markup("[Athens|T] and [Lima|I]"), 1, role="target")
    document = correct(document, 0, place=get_candidate(document, 0, "town Ohio"))
    assert document.subject.name == "Lima"


def test_target_choice_overrides_earlier_role_of_same_entity():
    document = resolve_markup("[Oslo|T]. [Athens|I], [Ohio|I] won. [Athens|I], [Ohio|I] lost.")
    document = correct(correct(document, 1, role="child"), 3, role="target")
    assert describe_place(document.subject) == "town Ohio"


def test_subject_mention_is_the_chosen_target_even_without_a_place():
    document = correct(resolve_markup("[Oslo|T] and [Lima|I]"), 1, role="target", place=None)
    assert (document.subject, document.subject_mention.text) == (None, "Lima")


FIRST_SENTENCE, SECOND_SENTENCE = "[Athens|I] is big. ", "[Athens|I] is old. "


@pytest.mark.parametrize(
    ("before", "index", "after", "expected"),
    [
        (FIRST_SENTENCE + SECOND_SENTENCE, 1, FIRST_SENTENCE + "[Athens|I] was old. ", [1]),
        (
            FIRST_SENTENCE + SECOND_SENTENCE,
            0,
            "Now [Lima|I] and " + FIRST_SENTENCE + SECOND_SENTENCE,
            [1],
        ),
        (FIRST_SENTENCE + SECOND_SENTENCE, 0, SECOND_SENTENCE + FIRST_SENTENCE, [1]),
        (FIRST_SENTENCE + SECOND_SENTENCE, 1, SECOND_SENTENCE, [0]),
        (FIRST_SENTENCE + SECOND_SENTENCE, 0, SECOND_SENTENCE, []),
        (FIRST_SENTENCE + SECOND_SENTENCE, 1, FIRST_SENTENCE, []),
        (
            FIRST_SENTENCE + SECOND_SENTENCE,
            0,
            "[Athens|I] is a name. " + FIRST_SENTENCE + SECOND_SENTENCE,
            [1],
        ),
        (FIRST_SENTENCE + SECOND_SENTENCE, 0, "[Lima|I] is big. " + SECOND_SENTENCE, []),
        (
            FIRST_SENTENCE * 40,
            30,
            FIRST_SENTENCE * 10 + SECOND_SENTENCE + FIRST_SENTENCE * 29,
            [30],
        ),
        (FIRST_SENTENCE * 40, 30, SECOND_SENTENCE + FIRST_SENTENCE * 40, [31]),
        ("I love [Athens|I]", 0, "I hate [Athens|I]", [0]),
        (FIRST_SENTENCE, 0, "[Athens|I] hosted the games of 2004.", []),
    ],
    ids=range(12),
)
def test_corrections_transfer_to_same_mention_after_edit(before, index, after, expected):
    document = resolve_markup(before)
    ohio = get_candidate(document, index, "town Ohio")
    document = correct(document, index, role="target", place=ohio)
    edited = transfer_corrections(document, resolve_markup(after))
    assert [i for i, mention in enumerate(edited.mentions) if mention.role_corrected] == expected
    assert [i for i, mention in enumerate(edited.mentions) if mention.place_corrected] == expected
    assert edited.subject == (ohio if expected else None)
