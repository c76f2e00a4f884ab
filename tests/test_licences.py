"""The package's licence metadata and notices cover what it distributes."""

import re
import tomllib

import pytest
from packaging.licenses import canonicalize_license_expression

from toponymy.geo import gazetteer
from toponymy.paths import ROOT_DIRECTORY

PROJECT = tomllib.loads((ROOT_DIRECTORY / "pyproject.toml").read_text(encoding="utf-8"))["project"]


def list_licence_files():
    return {
        path
        for pattern in PROJECT.get("license-files", [])
        for path in ROOT_DIRECTORY.glob(pattern)
    }


@pytest.mark.parametrize(
    ("identifier", "expected_phrase"),
    [
        ("ODbL-1.0", "4.4 Share alike"),
        ("LGPL-3.0-or-later", "4. Combined Works"),
        ("LGPL-3.0-or-later", "11. Patents"),  # of the GPL, which the LGPL incorporates
        ("Apache-2.0", "4. Redistribution"),
        ("CC-BY-4.0", "Creative Commons Attribution 4.0 International Public License"),
        ("BSD-2-Clause", "BSD 2-Clause License"),
        ("LicenseRef-WordNet", "Princeton University"),
    ],
)
def test_licence_is_declared_and_its_text_is_distributed(identifier, expected_phrase):
    assert identifier in canonicalize_license_expression(PROJECT["license"]).split(" AND ")
    assert any(expected_phrase in path.read_text(encoding="utf-8") for path in list_licence_files())


def test_notice_links_to_every_distributed_licence_file():
    notice = ROOT_DIRECTORY / "NOTICE.md"
    targets = re.findall(r"\]\((?!https:)(.+?)\)", notice.read_text(encoding="utf-8"))
    assert {notice, *(ROOT_DIRECTORY / target for target in targets)} == list_licence_files()


def test_gazetteer_credit_names_openstreetmap():
    assert "© OpenStreetMap contributors (ODbL)" in gazetteer.CREDIT
