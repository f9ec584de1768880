import enum
from dataclasses import dataclass, field, make_dataclass
from pathlib import Path
from typing import Any, Literal, NamedTuple

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays
from numpy.typing import NDArray

from rigflow.runtime import BlockError, system
from rigflow.runtime.shapes import shape_of
from rigflow.runtime.wire.codec import Decoder, Encoder
from rigflow.runtime.wire.memory import Pool
from rigflow.runtime.wire.rebuild import WrongType, builder


class Colour(enum.Enum):
    RED = "red"


class Point(NamedTuple):
    x: float
    y: float


@dataclass
class Tree:
    name: str
    children: list["Tree"] = field(default_factory=list)


@dataclass(frozen=True)
class Small:
    number: int


@dataclass(frozen=True)
class Large:
    number: int
    place: Point
    colour: Colour = Colour.RED


@dataclass
class On:
    kind: Literal["on"] = "on"


@dataclass
class Off:
    kind: Literal["off"] = "off"
    score: float = field(init=False, default=0.0)


def across(value, annotation=Any):
    payload = Encoder().encode(value)
    return builder(shape_of(annotation))(Decoder().decode(payload.body, payload.attached))


SCALARS = st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats(allow_nan=False) | st.text()


@given(st.recursive(SCALARS | st.binary(), lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner)))
def test_plain_values_come_back_equal(value):
    assert across(value) == value


@given(arrays.arrays(arrays.scalar_dtypes() | arrays.array_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_arrays_come_back_equal_aligned_and_read_only(array):
    back = across(array)
    assert (back.dtype, back.shape, back.tobytes()) == (array.dtype, array.shape, array.tobytes())
    assert back.flags.aligned
    assert not back.flags.writeable


@pytest.mark.parametrize("shared", [False, True])
@pytest.mark.parametrize("side", [4, 40, 700])
@pytest.mark.parametrize("view", [np.asarray, np.transpose, lambda array: array[::-2, 1:]])
def test_the_sender_may_overwrite_its_array(view, side, shared):
    handle = system.create_memory()
    sent = view(np.arange(side * side, dtype=float).reshape(side, side))
    expected = sent.copy()
    payload = Encoder(Pool(handle) if shared else None).encode({"image": sent})
    sent[...] = -1
    back = Decoder(system.map_memory(handle, writable=False)).decode(payload.body, payload.attached)["image"]
    np.testing.assert_array_equal(back, expected)
    with pytest.raises(ValueError, match="WRITEABLE"):
        back.setflags(write=True)


@pytest.mark.parametrize("dtype", ["M8[ns]", "?", ">i2", "U3", [("a", "f4"), ("b", "M8[s]")]])
def test_any_dtype_crosses_shared_memory(dtype):
    handle = system.create_memory()
    sent = np.arange(5000).astype(dtype)
    payload = Encoder(Pool(handle)).encode(sent)
    assert payload.slots
    np.testing.assert_array_equal(Decoder(system.map_memory(handle, writable=False)).decode(payload.body), sent)


def test_a_lent_array_is_sent_in_place_and_given_up():
    pool = Pool(system.create_memory())
    lent = pool.lend((100, 100), np.uint8)
    (slot,) = Encoder(pool).encode(lent).slots
    assert (slot.offset, lent.flags.writeable) == (0, False)
    del slot
    assert pool.store(np.zeros(10_000, np.uint8)).offset > 0
    del lent
    assert {slot.offset for slot in [pool.store(np.zeros(10_000, np.uint8)) for _ in range(2)]} == {0, 12288}


@pytest.mark.parametrize(
    ("value", "annotation"),
    [
        (Large(1, Point(2.0, 3.0)), Large),
        (Large(1, Point(2.0, 3.0)), Small | Large),
        (Tree("a", [Tree("b", [Tree("c")])]), Tree),
        ({1: (Path("a"), 1j)}, dict[int, tuple[Path, complex]]),
        ((1, 2), tuple[int, ...]),
        ({"a"}, set[str]),
        (1, float | int),
        (Off(), On | Off),
        (None, Small | None),
        ("up", Literal["up", "down"]),
    ],
)
def test_the_receiver_rebuilds_from_its_annotation(value, annotation):
    assert repr(across(value, annotation)) == repr(value)


def test_a_field_outside_init_keeps_its_value():
    sent = Off()
    sent.score = 9.0
    assert across(sent, Off).score == 9.0


def test_a_union_whose_members_look_the_same_is_refused():
    twin = make_dataclass("Twin", [("number", float)])
    with pytest.raises(TypeError, match="Small and Twin look the same on a wire"):
        shape_of(Small | twin)


def test_an_array_of_another_dtype_is_refused():
    with pytest.raises(WrongType, match=r"expected array\[float32\], got array\[float64\]"):
        across(np.zeros(2), NDArray[np.float32])


def test_a_receiver_may_want_less():
    assert across(Large(1, Point(2, 3)), Small) == Small(1)
    assert across(Large(np.int8(1), Point(np.float32(2), 3))) == {"number": 1, "place": [2.0, 3], "colour": "red"}


@pytest.mark.parametrize(
    ("value", "annotation"), [(1.5, int), ("1", float), (Small(1), Large), ([1], np.ndarray), ([1, 2, 3], Point)]
)
def test_a_value_of_another_type_is_refused(value, annotation):
    with pytest.raises(WrongType):
        across(value, annotation)


@pytest.mark.parametrize("value", [object(), np.array([{}]), np.ma.masked_array([1.0], [True]), 2**70, Small])
def test_what_would_need_pickle_or_lose_data_cannot_be_sent(value):
    with pytest.raises(BlockError, match="cannot send"):
        across([value])


def test_an_array_of_objects_cannot_be_received():
    header = (b"\x01" + msgpack.packb(["'|O'", [1]])).ljust(16, b"\0")
    with pytest.raises(ValueError, match="no valid message"):
        Decoder().decode(msgpack.packb(msgpack.ExtType(1, header + bytes(8))))


@pytest.mark.parametrize(
    ("wanted", "given", "fits"),
    [
        (float, int, True),
        (int, float, False),
        (float, float | None, False),
        (float | None, float, True),
        (Small, Large, True),
        (Large, Small, False),
        (list[float], tuple[int, float], True),
        (list[float], list[str], False),
        (str, Colour, True),
        (Literal["a"], Literal["a", "b"], False),
        (np.ndarray, NDArray[np.uint8], True),
        (NDArray[np.float64], NDArray[np.uint8], False),
        (float, np.float32, True),
    ],
)
def test_which_types_can_be_wired(wanted, given, fits):
    assert shape_of(wanted).accepts(shape_of(given)) == fits
