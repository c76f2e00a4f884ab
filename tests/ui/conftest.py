from tests.support.geonames_server import geonames_server  # noqa: F401 (registers the fixture)
