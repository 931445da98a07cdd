"""Small files that state more than they hold, or that name other files."""

import io
import json
import struct
import zipfile

import numpy as np
import onnx
import pytest
import safetensors.numpy
import torch

import rvc
from rvc.core.errors import IncompatibleIndexError, VoiceError
from rvc.models.checkpoints import load_checkpoint
from rvc.models.onnx_sessions import open_session
from rvc.voices.faiss_library import import_faiss
from rvc.voices.kinds import KIND_KEY
from rvc_infer.kinds.rvc.retrieval import FeatureIndex
from tests.support.archives import zipped


def doubled(part, times):
    return doubled([part, part], times - 1) if times else part


@pytest.mark.parametrize(
    "extra",
    [lambda: torch.zeros(1, dtype=torch.half).expand(1 << 32), lambda: doubled("a" * 1000, 40)],
    ids=["strides", "lists"],
)
def test_a_checkpoint_that_repeats_itself_is_refused(tmp_path, extra):
    torch.save({"weight": {"extra": extra()}}, tmp_path / "a.pth")
    with pytest.raises(VoiceError, match=r"a\.pth is damaged"):
        load_checkpoint(tmp_path / "a.pth")


def test_a_compressed_checkpoint_is_judged_before_it_is_unpacked(tmp_path, monkeypatch):
    torch.save({"zeros": torch.zeros(10 << 20)}, plain := io.BytesIO())
    with zipfile.ZipFile(plain) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    (tmp_path / "a.pth").write_bytes(zipped(members))
    monkeypatch.setattr(torch, "load", lambda *_, **__: pytest.fail("it was loaded"))
    with pytest.raises(VoiceError, match="damaged"):
        load_checkpoint(tmp_path / "a.pth")


def test_a_light_voice_is_no_wider_than_its_file(workspace, tmp_path):
    shape = {"sample_rate": 16_000, "content_width": 768, "width": 4096}
    header = {KIND_KEY: "light", "format_version": "2", "encoder": "a", "shape": json.dumps(shape)}
    safetensors.numpy.save_file({"units": np.zeros(9, "f2")}, tmp_path / "a.safetensors", header)
    with pytest.raises(VoiceError, match="damaged"):
        rvc.load_voice(tmp_path / "a.safetensors")


@pytest.mark.parametrize("kind", ["Flat", "IVF1,Flat"])
def test_an_index_is_refused_by_the_size_of_its_file(tmp_path, kind):
    resource = pytest.importorskip("resource")
    faiss = import_faiss()
    index, vectors = faiss.index_factory(768, kind), np.ones((77, 768), "f4")
    index.train(vectors)
    index.add(vectors)
    whole = bytes(faiss.serialize_index(index))
    (tmp_path / "a.index").write_bytes(whole)
    FeatureIndex.read(tmp_path / "a.index", 768, "a")
    for count in (77, 77 * 768):
        whole = whole.replace(struct.pack("<Q", count), struct.pack("<Q", count * 13_000))
    (tmp_path / "a.index").write_bytes(whole)
    before = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    with pytest.raises(IncompatibleIndexError, match="damaged"):
        FeatureIndex.read(tmp_path / "a.index", 768, "a")
    assert resource.getrusage(resource.RUSAGE_SELF).ru_maxrss < 1.2 * before


def test_an_index_cannot_keep_its_vectors_in_another_file(tmp_path):
    faiss = import_faiss()
    if not hasattr(faiss, "OnDiskInvertedLists"):
        pytest.skip("faiss has no such lists on this system")
    index, vectors = faiss.index_factory(768, "IVF1,Flat"), np.ones((77, 768), "f4")
    index.train(vectors)
    lists = faiss.OnDiskInvertedLists(1, index.code_size, str(tmp_path / "other"))
    index.replace_invlists(lists)
    index.add(vectors)
    faiss.write_index(index, str(tmp_path / "a.index"))
    with pytest.raises(IncompatibleIndexError, match="not an index"):
        FeatureIndex.read(tmp_path / "a.index", 768, "a")


@pytest.mark.parametrize("place", ["initializer", "attribute"])
def test_an_onnx_model_cannot_keep_its_weights_in_another_file(tmp_path, monkeypatch, place):
    monkeypatch.chdir(tmp_path)
    tensor = onnx.numpy_helper.from_array(np.ones(4, "f4"), "w")
    (tmp_path / "other").write_bytes(tensor.raw_data)
    onnx.external_data_helper.set_external_data(tensor, "other")
    tensor.ClearField("raw_data")
    model = onnx.parser.parse_model(
        '<ir_version: 8, opset_import: ["": 17]> g (float[4] x) => (float[4] y) { y = Add(x, w) }'
    )
    if place == "initializer":
        model.graph.initializer.append(tensor)
    else:
        model.graph.node.insert(0, onnx.helper.make_node("Constant", [], ["w"], value=tensor))
    with pytest.raises(VoiceError, match=r"a\.onnx keeps its weights in other files"):
        open_session(model.SerializeToString(), "a.onnx")
