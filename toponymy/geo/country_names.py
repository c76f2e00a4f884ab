"""English names of countries that differ from those of GeoNames, by ISO 3166-1 alpha-2 code."""

# Case, accents, punctuation, a leading "the" and "St" for "Saint" need no entry.
COUNTRY_ALIASES = {
    "AE": ["UAE", "Emirates"],
    "AG": ["Antigua"],
    "AX": ["Åland"],
    "BA": ["Bosnia", "Bosnia-Herzegovina"],
    "BN": ["Brunei Darussalam"],
    "BQ": ["Bonaire", "Caribbean Netherlands", "Bonaire, Sint Eustatius and Saba"],
    "CC": ["Cocos (Keeling) Islands"],
    "CD": ["DR Congo", "DRC", "Congo-Kinshasa", "Democratic Republic of Congo"],
    "CG": ["Congo", "Congo-Brazzaville", "Congo Republic", "Republic of Congo"],
    "CI": ["Côte d'Ivoire"],
    "CN": ["People's Republic of China"],
    "CV": ["Cape Verde"],
    "CZ": ["Czech Republic"],
    "FK": ["Falklands"],
    "FM": ["Federated States of Micronesia"],
    "FO": ["Faroes"],
    "GB": ["UK", "Britain", "Great Britain"],
    "GS": ["South Georgia"],
    "KP": ["DPRK", "Democratic People's Republic of Korea"],
    "KR": ["Republic of Korea"],
    "LA": ["Lao People's Democratic Republic"],
    "MD": ["Republic of Moldova"],
    "MK": ["Macedonia"],
    "MM": ["Burma"],
    "MO": ["Macau"],
    "NL": ["Holland"],
    "PN": ["Pitcairn Islands"],
    "PS": ["Palestine", "State of Palestine", "Palestinian Territories"],
    "RU": ["Russian Federation"],
    "SJ": ["Svalbard"],
    "SK": ["Slovak Republic"],
    "SY": ["Syrian Arab Republic"],
    "SZ": ["Swaziland"],
    "TL": ["East Timor"],
    "TR": ["Türkiye"],
    "US": ["USA", "United States of America"],
    "VA": ["Vatican City", "Holy See"],
    "VI": ["United States Virgin Islands"],
}

_ENDINGS_WITH_ARTICLE = ("Islands", "Republic", "Territory", "Territories", "of the Congo")
_NAMES_WITH_ARTICLE = frozenset({
    "Bahamas", "Comoros", "Gambia", "Isle of Man", "Maldives", "Netherlands", "Philippines",
    "Seychelles", "United Arab Emirates", "United Kingdom", "United States", "Vatican",
})  # fmt: skip


def add_definite_article(country_name: str) -> str:
    """Convert the name of a country to the form that it has inside a sentence.

    Parameters
    ----------
    country_name
        An English name without an article.

    Returns
    -------
    str
        For example, "the Netherlands" or "Japan".
    """
    has_article = country_name in _NAMES_WITH_ARTICLE or (
        country_name.endswith(_ENDINGS_WITH_ARTICLE) and " and " not in country_name
    )
    return f"the {country_name}" if has_article else country_name
