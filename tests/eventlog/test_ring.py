import ctypes
import random
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from multiprocessing import Pipe

import pytest

from sparksleuth.eventlog.ring import RingWriter, read_ring


@pytest.mark.parametrize("most_bytes", [3, 400, 1000, 3000])
def test_messages_arrive_whole_and_in_order_whatever_their_size(most_bytes):
    rng, memory, (ours, theirs) = random.Random(1), (ctypes.c_char * 1000)(), Pipe()
    messages = [rng.randbytes(rng.randint(0, most_bytes)) for _ in range(1000)] + [
        b".",
        b"x" * 1000,
    ]

    def write():
        writer = RingWriter(theirs, memory)
        for message in messages:
            writer.write(message)
        writer.close()
        return writer.is_reader_behind()

    with ours, theirs, ThreadPoolExecutor() as pool:
        is_behind = pool.submit(write)
        assert list(map(bytes, read_ring(ours, memory))) == messages
        assert not is_behind.result()


def test_a_writer_that_leaves_early_is_not_taken_for_the_end():
    memory, (ours, theirs) = (ctypes.c_char * 1000)(), Pipe()
    with theirs:
        RingWriter(theirs, memory).write(b"first")
    with ours, pytest.raises((EOFError, OSError)):
        list(read_ring(ours, memory))


@pytest.mark.parametrize(("size", "count"), [(1, 8), (200, 2)])
def test_a_reader_is_behind_by_many_messages_or_by_many_bytes(size, count):
    memory, (ours, theirs) = (ctypes.c_char * 1000)(), Pipe()
    with ours, theirs:
        writer, answers = RingWriter(theirs, memory), []
        for _ in range(count):
            writer.write(bytes(size))
            answers.append(writer.is_reader_behind())
        assert answers == [False] * (count - 1) + [True]
        list(islice(read_ring(ours, memory), 2))  # Asking for the second releases the first.
        assert not writer.is_reader_behind()
