"""Validation and resource limits for atlas files with malformed or malicious content."""

import hashlib
import io
import json
import sys
import zipfile
from pathlib import Path

import numpy as np
import onnx
import pandas as pd
import pyarrow.parquet as pq
import pytest
from onnx import TensorProto, helper

import toponymy
from toponymy.errors import CheckpointError
from toponymy.names import checkpoint_io
from toponymy.names.untrusted_loader import load_untrusted_atlas
from toponymy.runtime import onnx_session

FIXTURE_DIRECTORY = Path(__file__).with_name("format-1")
linux_only = pytest.mark.skipif(sys.platform != "linux", reason="memory is limited on Linux only")


def build_atlas_file(replaced_files, *, member_prefix="", **card_fields):
    """Zip the fixture with `replaced_files`, matching checksums and overridden `card_fields`."""
    files = {path.name: path.read_bytes() for path in FIXTURE_DIRECTORY.iterdir()} | replaced_files
    digests = {name: hashlib.sha256(content).hexdigest() for name, content in files.items()}
    files["card.json"] = json.dumps(
        json.loads(files["card.json"]) | {"sha256": digests} | card_fields
    )
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(member_prefix + name, content)
    return buffer.getvalue()


def replace_columns(name, **columns):
    return {name: pd.read_parquet(FIXTURE_DIRECTORY / name).assign(**columns).to_parquet()}


def replace_crs(crs):
    table = pq.read_table(FIXTURE_DIRECTORY / "lakes.parquet")
    geo_metadata = json.loads(table.schema.metadata[b"geo"])
    geo_metadata["columns"]["geometry"]["crs"] = crs
    buffer = io.BytesIO()
    pq.write_table(table.replace_schema_metadata({"geo": json.dumps(geo_metadata)}), buffer)
    return {"lakes.parquet": buffer.getvalue()}


def replace_arrays(**arrays):
    buffer = io.BytesIO()
    with np.load(FIXTURE_DIRECTORY / "arrays.npz") as stored_arrays:
        np.savez_compressed(buffer, **dict(stored_arrays) | arrays)
    return {"arrays.npz": buffer.getvalue()}


def modify_ngram_graph(modify_graph):
    model = onnx.load(FIXTURE_DIRECTORY / "grams.onnx")
    modify_graph(model.graph)
    return {"grams.onnx": model.SerializeToString()}


def add_external_data(graph):
    tensor = graph.initializer[0]
    tensor.ClearField("raw_data")
    tensor.data_location = TensorProto.EXTERNAL
    tensor.external_data.add(key="location", value="card.json")


def add_loop_node(graph):
    body = helper.make_graph([], "body", [], [])
    graph.node.append(helper.make_node("Loop", [], ["never"], body=body))


def set_custom_domain(graph):
    graph.node[0].domain = "com.microsoft"


def add_length_dependent_allocation(graph):
    """Allocate (letters + 2)^6 floats: megabytes for a short name, and gigabytes for a long one."""
    graph.initializer.append(helper.make_tensor("six", TensorProto.INT64, [1], [6]))
    graph.node.extend(
        [
            helper.make_node("Shape", ["codes"], ["length"], start=1),
            helper.make_node("Tile", ["length", "six"], ["shape"]),
            helper.make_node("ConstantOfShape", ["shape"], ["big"]),
            helper.make_node("ReduceSum", ["big"], ["zero"], keepdims=0),
            helper.make_node("Add", ["evidence", "zero"], ["sum"]),
        ]
    )
    graph.output[0].name = "sum"


@pytest.fixture
def load_from_bytes(tmp_path):
    def load_content(content):
        (tmp_path / "test.atlas").write_bytes(content)
        return toponymy.load_atlas(tmp_path / "test.atlas")

    return load_content


def test_atlas_file_zipped_directory_and_upload_are_equivalent(load_from_bytes):
    original = toponymy.load_atlas(FIXTURE_DIRECTORY)
    serialized = checkpoint_io.serialize_checkpoint(original.checkpoint)
    upload = load_untrusted_atlas("test.atlas", serialized)
    for copy in (
        load_from_bytes(serialized),
        load_from_bytes(build_atlas_file({}, member_prefix="../nested/")),
        upload,
    ):
        np.testing.assert_allclose(copy.posterior(["Grimsby"]), original.posterior(["Grimsby"]))
    assert upload.generate(place="c00", seed=0) == original.generate(place="c00", seed=0)
    assert checkpoint_io.serialize_checkpoint(upload.checkpoint) == serialized


@pytest.mark.parametrize(
    ("build_content", "message"),
    [
        (lambda: build_atlas_file({})[:-50], "damaged"),
        (lambda: b"name,lat,lon", "not a zip"),
        (lambda: build_atlas_file({}, format_version=99), "upgrade"),
        (lambda: build_atlas_file({}, exponents=["a", 1]), "card.json is damaged"),
        (lambda: build_atlas_file({"region.json": b'{"title": 5}'}), "region.json is damaged"),
        (lambda: build_atlas_file({"units.parquet": b"PAR1"}), "one of its files is damaged"),
        (
            lambda: build_atlas_file(replace_columns("grams.parquet", unit=10**6)),
            "grams.parquet is damaged",
        ),
        (
            lambda: build_atlas_file(replace_columns("towns.parquet", unit=99)),
            "towns.parquet is damaged",
        ),
        (lambda: build_atlas_file(replace_arrays(prior=np.ones(3))), "arrays.npz is damaged"),
        (lambda: build_atlas_file(replace_arrays(prior=np.array([print]))), "damaged"),
        (lambda: build_atlas_file(modify_ngram_graph(add_external_data)), "self-contained"),
        (lambda: build_atlas_file(modify_ngram_graph(add_loop_node)), "self-contained"),
        (lambda: build_atlas_file(modify_ngram_graph(set_custom_domain)), "self-contained"),
    ],
)
def test_invalid_content_is_rejected_despite_matching_checksums(
    load_from_bytes, build_content, message
):
    with pytest.raises(CheckpointError, match=message):
        load_from_bytes(build_content())


def test_declared_crs_is_ignored(load_from_bytes):
    assert (
        load_from_bytes(
            build_atlas_file(replace_crs("+proj=longlat +nadgrids=card.json"))
        ).region.lakes.crs
        == 4326
    )


def test_zip_bomb_is_rejected():
    with pytest.raises(CheckpointError, match="limit of 50 MB"):
        load_untrusted_atlas("bomb.atlas", build_atlas_file({"arrays.npz": bytes(51 * 10**6)}))


@linux_only
def test_oversized_array_is_rejected():
    content = build_atlas_file(replace_arrays(bloom=np.broadcast_to(np.uint8(0), 600 * 10**6)))
    with pytest.raises(CheckpointError, match="too large"):
        load_untrusted_atlas("bomb.atlas", content)


@linux_only
def test_sandbox_enforces_memory_limit_and_timeout_per_query(monkeypatch):
    atlas = load_untrusted_atlas(
        "test.atlas", build_atlas_file(modify_ngram_graph(add_length_dependent_allocation))
    )
    with pytest.raises(CheckpointError, match="400 MB"):
        atlas.locate("a" * 26)
    assert atlas.locate("Aby")["probability"].sum() == pytest.approx(1)
    monkeypatch.setattr(onnx_session._sandbox_worker, "timeout_seconds", 0.001)
    with pytest.raises(CheckpointError, match="seconds"):
        atlas.locate("a" * 16)
