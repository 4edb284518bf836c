"""Stored formats."""

import h5py
import numpy as np
import pytest

from probeline.errors import ProbelineError
from probeline.store.dump import Dump, write_dump
from probeline.store.records import Record, read_record, write_record

X = np.arange(30, dtype=np.float32).reshape(10, 3)
INDEX = dict.fromkeys(("sentence", "word", "token", "target"), np.arange(10))


def write(folder, x=X, dtype="float32"):
    write_dump(folder, INDEX, [{"0": x[:4], "head": -x[:4]}, {"0": x[4:], "head": -x[4:]}], dtype, {})
    return folder


@pytest.mark.parametrize("dtype", ["float32", "float16"])
def test_plain_h5py_reads_a_moved_dump(dtype, tmp_path):
    folder = write(tmp_path / "dump", dtype=dtype).rename(tmp_path / "moved")
    with h5py.File(folder / "index.h5") as file:
        assert file["layers/head"].dtype == dtype
        np.testing.assert_array_equal(file["layers/head"][:], -X)
    np.testing.assert_array_equal(Dump(folder).read(0, np.array([7, 1, 4])), X[[7, 1, 4]])


def test_a_missing_or_cut_shard_is_an_error_and_never_zeros(tmp_path):
    shard = write(tmp_path / "dump") / "shard-00001.h5"
    for spoil in (lambda: shard.write_bytes(shard.read_bytes()[:-8]), shard.unlink):
        spoil()
        with pytest.raises(ProbelineError, match=r"shard-00001\.h5"):
            Dump(shard.parent)
    with h5py.File(shard.parent / "index.h5") as file:
        assert np.isnan(file["layers/0"][4:]).all()


@pytest.mark.parametrize("bad,dtype,message", [(7e4, "float16", "dump_dtype"), (np.nan, "float32", "not finite")])
def test_an_overflow_is_never_stored(bad, dtype, message, tmp_path):
    with pytest.raises(ProbelineError, match=message):
        write(tmp_path / "dump", np.where(X == 29, bad, X), dtype)
    assert not list(tmp_path.iterdir())


def test_records_keep_text_and_refuse_other_formats(tmp_path):
    path, labels = tmp_path / "r.h5", ["A/B", "Příliš", "NA"]
    write_record(path, "probe", Record({"a/labels": np.array(labels)}, {}), {"seed": 3})
    record = read_record(path, "probe")
    assert (list(record.under("a")["labels"]), record.info) == (labels, {"provenance": {"seed": 3}})
    with pytest.raises(ProbelineError, match="not a probeline eraser"):
        read_record(path, "eraser")
    with h5py.File(path, "a") as file:
        file.attrs["format_version"] += 1
    with pytest.raises(ProbelineError, match="Upgrade"):
        read_record(path, "probe")
