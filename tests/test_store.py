"""Stored formats."""

import fcntl
import time

import h5py
import numpy as np
import pandas as pd
import pytest

from probeline.errors import Damaged, ProbelineError
from probeline.store.dump import INDEX as INDEX_FILE
from probeline.store.dump import Dump, write_dump
from probeline.store.records import Record, read_record, write_record
from probeline.store.table import VERDICTS, Table, read_table, read_verdicts, write_table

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


def test_a_dump_has_the_same_bytes_whenever_it_is_written(tmp_path):
    first = write(tmp_path / "first")
    time.sleep(1)
    second = write(tmp_path / "second")
    assert all(file.read_bytes() == (second / file.name).read_bytes() for file in first.iterdir())


def zeroed(file, lengths):
    """The file with one stretch after another set to zero."""
    whole = file.read_bytes()
    for length in lengths:
        for start in range(0, len(whole), max(length // 2, 61)):
            file.write_bytes(whole[:start] + bytes(len(whole[start : start + length])) + whole[start + length :])
            yield
    file.write_bytes(whole)


def test_zeroed_bytes_of_a_shard_never_change_a_row(tmp_path):
    x = np.random.default_rng(0).standard_normal((10, 80), np.float32)
    folder, found = write(tmp_path / "dump", x), 0
    dump = Dump(folder)
    for _ in zeroed(folder / "shard-00001.h5", [16, 512, 2048]):  # the last is more than a chunk with its checksum
        try:
            np.testing.assert_array_equal([dump.read(0), dump.read("head")], [x, -x])
        except Damaged:
            found += 1
    assert found > 50


def test_zeroed_bytes_of_a_fit_never_change_it(tmp_path):
    arrays = {"a/coef": np.arange(1.0, 99), "a/alpha": np.array(4.3), "labels": np.array(["A/B", "Příliš"] * 9)}
    write_record(path := tmp_path / "r.h5", "probe", Record(arrays, {}), {"seed": 3})
    found = 0
    for _ in zeroed(path, [64, 1024]):
        try:
            record = read_record(path, "probe")
        except Damaged:
            found += 1
            continue
        np.testing.assert_equal(record, Record(arrays, {"provenance": {"seed": 3}}))
    assert found > 20


def test_nothing_needs_a_lock(tmp_path):
    """HDF5 fails on a file that it cannot lock, whether another holds the lock or the file system has none."""
    held = []

    def shards():
        for part in (X[:3], X[3:6], X[6:]):
            yield {"0": part}
        held.append((tmp_path / ".dump.partial/shard-00000.h5").open())
        fcntl.flock(held[-1], fcntl.LOCK_EX)

    write_dump(tmp_path / "dump", INDEX, shards(), "float32", {})
    with held[0], (tmp_path / "dump" / INDEX_FILE).open() as index:
        fcntl.flock(index, fcntl.LOCK_EX)
        np.testing.assert_array_equal(Dump(tmp_path / "dump").read(0), X)


@pytest.mark.parametrize("name,read", [("e.tsv", read_table), (f"e/{VERDICTS}", read_verdicts)])
def test_a_table_that_was_cut_is_refused_and_one_with_other_line_ends_is_not(name, read, tmp_path):
    rows = pd.DataFrame({"model": ["a", "b"], "value": [36.7, 100], "p_value": [0.5, 0.25]})
    write_table(tmp_path / "e.tsv", Table(rows, {}), {VERDICTS: rows})
    whole = (file := tmp_path / name).read_bytes()
    file.write_bytes(whole.replace(b"\n", b"\r\n"))
    read(tmp_path / "e.tsv")
    for cut in (whole[:-3], b"".join(whole.splitlines(keepends=True)[:-1])):
        file.write_bytes(cut)
        with pytest.raises(Damaged, match="cut short"):
            read(tmp_path / "e.tsv")
