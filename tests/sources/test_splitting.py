import gzip
import itertools
import os
import pickle
import random
import tarfile

import pytest

from bcsurvey.sources import reading
from bcsurvey.sources.inputs import expand
from bcsurvey.sources.limits import Limits
from bcsurvey.sources.reading import read
from bcsurvey.sources.splitting import split
from support.sources import COMPRESSORS, ar_of, outline, parquet_of, shell, tar_of, zip_of

PACKS = {
    "ar": ar_of,
    "gnu-tar": tar_of,
    "pax-tar": lambda members: tar_of(members, tarfile.PAX_FORMAT),
    "zip": zip_of,
    "parquet": lambda members: parquet_of([data for _, data in members], row_group_size=3),
}


def random_members(chance):
    names = ["a.o", "a.o#2", "b.o", "long" * 40, "x!y"]
    contents = [
        shell(1, 400),
        shell(2) + shell(3),
        b"text",
        shell(4)[:20],
        ar_of([("i", shell(5))]),
    ]
    return [(chance.choice(names), chance.choice(contents)) for _ in range(40)]


@pytest.mark.parametrize("kind", PACKS)
def test_parts_give_the_items_of_the_whole_damaged_or_not(write, kind):
    chance = random.Random(kind)
    for trial in range(30):
        data = bytearray(PACKS[kind](random_members(chance)))
        if is_damaged := trial % 2:
            data[chance.randrange(len(data))] ^= 0xFF
            del data[len(data) - chance.choice([0, len(data) // 2]) :]
        (unit,) = expand(write("pack", data))
        parts = pickle.loads(pickle.dumps(split(unit, chance.randrange(1, 1000), Limits())))
        assert is_damaged or len(parts) > 1
        assert len({part.part for part in parts}) == len(parts)
        found = [item for part in parts for item in read(part, Limits())]
        assert found == list(read(unit, Limits())), trial
        assert len({item.source for item in found}) == len(found)


@pytest.mark.parametrize("kind", ["gz", "zst", "one-row-group", "snappy", "nested", "ar"])
def test_shares_give_the_items_of_the_whole_damaged_or_not(write, monkeypatch, kind):
    monkeypatch.setattr(reading, "_LARGEST_DEALT_ARCHIVE", 1000)
    chance = random.Random(kind)
    for trial in range(30):
        members = random_members(chance)
        contents = [data for _, data in members]
        data = bytearray(
            {
                "gz": gzip.compress(tar_of(members), mtime=0),
                "zst": COMPRESSORS["zst"](zip_of(members)),
                "one-row-group": parquet_of(contents),
                "snappy": parquet_of(contents, compression="snappy"),
                "nested": gzip.compress(tar_of([("lib.a", ar_of(members))]), mtime=0),
                "ar": ar_of([("lib.a", ar_of(members)), ("last.o", shell(9))]),
            }[kind]
        )
        if is_damaged := trial % 2:
            data[chance.randrange(len(data))] ^= 0xFF
        (unit,) = expand(write("pack", data))
        shares = [list(read(part, Limits())) for part in split(unit, 1 << 20, Limits(), workers=3)]
        whole = list(read(unit, Limits()))
        assert sorted(map(repr, itertools.chain(*shares))) == sorted(map(repr, whole)), trial
        assert is_damaged or (len(shares) == 3 and all(shares))


def test_shares_are_even(write):
    chance = random.Random(0)
    (unit,) = expand(
        write("a", parquet_of([shell(n, 4 * chance.randrange(999)) for n in range(200)]))
    )
    parts = split(unit, 1 << 20, Limits(), workers=4)
    sizes = [sum(len(module.data) for module in read(part, Limits())) for part in parts]
    assert len(sizes) == 4
    assert max(sizes) < 1.05 * min(sizes)


def test_a_share_that_cannot_read_its_file_says_so(write):
    (unit,) = expand(write("a.tgz", gzip.compress(tar_of([("a", shell(1))]))))
    parts = split(unit, 1 << 20, Limits(), workers=2)
    os.remove("a.tgz")
    found = [item for part in parts for item in read(part, Limits())]
    assert outline(found) == [("a.tgz", "unreadable"), ("a.tgz!share-1", "unreadable")]


def test_what_cannot_be_split_stays_whole(write):
    archive = tar_of(random_members(random.Random(0)))
    for data in (gzip.compress(archive), shell(1, 4000), b"PAR1" + bytes(100)):
        (unit,) = expand(write("a", data))
        assert split(unit, 10, Limits()) == [unit]
