import pytest

from toponymy.text.language_detection import is_non_english


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Lyon est une ville située dans le quart sud-est de la France.", True),
        ("東京は日本の首都です。", True),
        ("Moscow (Москва) is the capital of Russia, and lies on a river of that name.", False),
        ("STORM HITS FT. WAYNE, IND.", False),
        ("Köln, Düsseldorf, São Paulo", False),
        ("", False),
    ],
)
def test_only_non_english_prose_or_script_is_detected(text, expected):
    assert is_non_english(text) == expected
