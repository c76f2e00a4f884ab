"""Reading KML and KMZ."""

import pandas as pd
import pytest
from shapely import LineString, MultiLineString, Point, Polygon

from toponymy.errors import InputError
from toponymy.io import limits

NETWORK_LINK_TEMPLATE = "<NetworkLink><Link><href>{}</href></Link></NetworkLink>"


def create_kml(body, prolog='<?xml version="1.0" encoding="UTF-8"?>'):
    return (
        f'{prolog}\n<kml xmlns="http://www.opengis.net/kml/2.2"><Document>{body}</Document></kml>'
    )


def create_placemark(name, coordinates="-2.5,52.1,0", geometry_tag="Point"):
    element = f"<{geometry_tag}><coordinates>{coordinates}</coordinates></{geometry_tag}>"
    return f"<Placemark><name>{name}</name>{element}</Placemark>"


@pytest.mark.parametrize("file_name", ["a.kml", "a.xml", "a.kmz", "a.zip"])
def test_kml_and_kmz_placemarks_are_read(read_upload, create_zip, file_name):
    content = create_kml(create_placemark("<![CDATA[Å & B]]>") + create_placemark("C", "\n1, 2\n"))
    if file_name in ("a.kmz", "a.zip"):
        content = create_zip({"doc.kml": content, "files/icon.png": b"\x89PNG", "notes.txt": "x"})
    features = read_upload(file_name, content).features
    assert features["name"].tolist() == ["Å & B", "C"]
    assert features.geometry.tolist() == [Point(-2.5, 52.1), Point(1, 2)]


def test_declared_encoding_is_used(read_upload):
    prolog = '<?xml version="1.0" encoding="windows-1250"?>'
    content = create_kml(create_placemark("Łódź"), prolog).encode("cp1250")
    assert read_upload("a.kml", content).features["name"].tolist() == ["Łódź"]


def test_every_geometry_type_is_read(read_upload):
    format_ring = "<{0}><LinearRing><coordinates>{1}</coordinates></LinearRing></{0}>".format
    format_line = "<LineString><coordinates>{}</coordinates></LineString>".format
    bodies = [
        f"<Polygon>{format_ring('outerBoundaryIs', '1,1 9,1 9,9 1,1')}"
        f"{format_ring('innerBoundaryIs', '5,2 8,2 8,5 5,2')}</Polygon>",
        f"<MultiGeometry>{format_line('1,1 2,2')}{format_line('3,3 4,5')}</MultiGeometry>",
        "<gx:Track><gx:coord>1 2 0</gx:coord><gx:coord>3 4 0</gx:coord></gx:Track>",
        "<Model><Location><longitude>7</longitude><latitude>8</latitude></Location></Model>",
    ]
    body = "".join(f"<Placemark><name>P{i}</name>{xml}</Placemark>" for i, xml in enumerate(bodies))
    expected = [
        Polygon([(1, 1), (9, 1), (9, 9)], [[(5, 2), (8, 2), (8, 5)]]),
        MultiLineString([[(1, 1), (2, 2)], [(3, 3), (4, 5)]]),
        LineString([(1, 2), (3, 4)]),
        Point(7, 8),
    ]
    geometries = read_upload("a.kml", create_kml(body)).features.geometry
    assert all(actual.equals(other) for actual, other in zip(geometries, expected, strict=True))


def test_extended_data_and_container_name_become_attributes(read_upload):
    data = (
        '<ExtendedData><Data name="Population"><value>120</value></Data><SchemaData>'
        '<SimpleData name="NAME">Aby</SimpleData></SchemaData></ExtendedData>'
        "<TimeSpan><begin>1850-02-01</begin></TimeSpan>"
    )
    village = create_placemark("").replace("<Point>", data + "<Point>")
    river = create_placemark("Aa", "1,1 2,2", "LineString")
    body = f"<Folder><name>Villages</name><Folder><name>Rivers</name>{river}</Folder>{village}"
    features = read_upload("a.kml", create_kml(body + "</Folder>")).features
    assert features[["name", "category", "start", "population"]].to_numpy().tolist() == [
        ["Aa", "river", pd.NA, pd.NA],
        ["Aby", "village", 1850, 120],
    ]


def test_invalid_coordinates_drop_only_their_placemark(read_upload):
    coordinates = ["1,2", "7,5,46,9", "7", "east,north", ""]
    result = read_upload(
        "a.kml", create_kml("".join(create_placemark("A", text) for text in coordinates))
    )
    assert result.features.geometry.tolist() == [Point(1, 2)]
    assert result.problems["row"].tolist() == [f"placemark {i}" for i in (2, 3, 4, 5)]


def test_network_link_is_reported_and_not_followed(tmp_path, read_upload):
    other_path = tmp_path / "other.kml"
    other_path.write_text(create_kml(create_placemark("Linked")))
    result = read_upload(
        "a.kml",
        create_kml(NETWORK_LINK_TEMPLATE.format(other_path.as_uri()) + create_placemark("Own")),
    )
    assert result.features["name"].tolist() == ["Own"]
    assert "network links" in result.notices[0]
    with pytest.raises(InputError, match=r"no features.*network links"):
        read_upload("a.kml", create_kml(NETWORK_LINK_TEMPLATE.format(other_path.as_uri())))


def test_entities_are_not_expanded(tmp_path, read_upload):
    other_path = tmp_path / "other.txt"
    other_path.write_text("Linked")
    for definition in ['"Aby"', f'SYSTEM "{other_path.as_uri()}"']:
        prolog = f"<!DOCTYPE kml [<!ENTITY e {definition}>]>"
        with pytest.raises(InputError, match="document type declaration"):
            read_upload("a.kml", create_kml(create_placemark("&e;"), prolog))


@pytest.mark.parametrize(("parent_xml", "tag"), [("", "Folder"), ("<Placemark>", "MultiGeometry")])
def test_nesting_depth_is_limited(read_upload, parent_xml, tag):
    with pytest.raises(InputError, match="limit of 100 levels"):
        read_upload("a.kml", create_kml(parent_xml + f"<{tag}>" * 100_000))


@pytest.mark.parametrize("limit_name", ["XML_ELEMENT_LIMIT", "VERTEX_LIMIT", "ROW_LIMIT"])
def test_size_is_limited(read_upload, monkeypatch, limit_name):
    limit = getattr(limits, limit_name)._replace(max_per_file=10)
    monkeypatch.setattr(limits, limit_name, limit)
    assert len(read_upload("a.kml", create_kml(create_placemark("A"))).features) == 1
    with pytest.raises(InputError, match=f"limit of 10 {limit.unit_label}"):
        read_upload("a.kml", create_kml(create_placemark("A") * 11))


def test_truncated_file_error_states_line_number(read_upload):
    with pytest.raises(InputError, match=r"not well-formed XML .*line 2"):
        read_upload("a.kml", create_kml(create_placemark("A"))[:-20])
