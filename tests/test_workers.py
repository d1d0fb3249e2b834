"""Batches on several threads."""

import threading

import pytest

from cce.models.huggingface.engines.workers import side_by_side


def test_tasks_run_together_and_their_results_keep_their_order():
    together = threading.Barrier(3, timeout=60)
    assert list(side_by_side(lambda n: (together.wait(), n)[1], range(9), 3)) == list(range(9))


@pytest.mark.parametrize("workers", [1, 2, 5])
def test_a_failure_is_raised_after_the_results_before_it(workers):
    results = side_by_side(lambda n: 6 // (3 - n), range(100), workers)
    assert [next(results) for _ in range(3)] == [2, 3, 6]
    with pytest.raises(ZeroDivisionError):
        next(results)


def test_once_the_caller_stops_no_task_is_begun_and_no_thread_is_left(monkeypatch):
    begun, is_stopping, before = [], threading.Event(), threading.active_count()

    def work(task):
        begun.append(task)
        return task == 0 or is_stopping.wait(60)

    def join(thread, own=threading.Thread.join):
        is_stopping.set()
        own(thread)

    monkeypatch.setattr(threading.Thread, "join", join)
    results = side_by_side(work, range(100), 2)
    assert next(results)
    results.close()
    assert len(begun) <= 3
    assert threading.active_count() == before
