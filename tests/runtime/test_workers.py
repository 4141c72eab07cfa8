import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memeapp.runtime.workers import helped, shared


@given(st.lists(st.integers(), max_size=30), st.integers(1, 4))
def test_shared_work_is_done_once_each_and_comes_back_in_order(items, threads):
    done = []
    with ThreadPoolExecutor(threads) as pool:
        assert helped(pool, shared, lambda item: done.append(item) or -item, items) == [
            -item for item in items
        ]
    assert sorted(done) == sorted(items)


def test_an_idle_thread_helps():
    both = threading.Barrier(2, timeout=30)
    with ThreadPoolExecutor(1) as pool:
        assert sorted(helped(pool, shared, lambda _: both.wait(), "ab")) == [0, 1]


def test_a_busy_pool_is_not_waited_for_even_by_its_own_thread():
    with ThreadPoolExecutor(1) as pool:
        assert pool.submit(helped, pool, shared, str.upper, "abc").result(30) == list("ABC")


def test_a_helper_s_error_reaches_the_caller():
    with ThreadPoolExecutor(2) as pool, pytest.raises(ZeroDivisionError):
        helped(pool, shared, lambda item: 1 / item, [2, 1, 0])
