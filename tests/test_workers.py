"""Batches on several threads."""

import threading
from pathlib import Path

import pytest

from cce.models.huggingface.engines import onnx_engine
from cce.models.huggingface.engines.engine import Task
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


@pytest.mark.parametrize(
    ("cores", "sizes", "workers", "threads", "is_rearranged"),
    [
        (1, [9, 9], 1, 1, False),
        (2, [1024], 1, 2, False),
        (2, [80, 5], 1, 2, False),
        (2, [108, 76, 15, 6], 2, 1, False),
        (2, [512] * 6, 2, 1, True),
        (8, [1024] * 4, 4, 5, False),
        (32, [9], 1, 8, False),
        (32, [512] * 80, 16, 17, True),
    ],
)
def test_cores_that_get_no_batch_help_with_the_others(
    monkeypatch, cores, sizes, workers, threads, is_rearranged
):
    loads = []
    monkeypatch.setenv("OMP_NUM_THREADS", str(cores))
    monkeypatch.setattr(onnx_engine, "_Graph", lambda _, *settings: loads.append(settings))
    engine = onnx_engine.OnnxEngine(Path(), Task([1]), 0)
    assert engine.start(sizes) == engine.start(sizes) == workers
    if is_rearranged:  # the last few batches of a long job load nothing anew
        engine.start([9])
    assert loads == [(threads, is_rearranged, ("layer_1",))]


def test_jobs_that_alternate_load_their_graphs_once(monkeypatch):
    loads = []
    monkeypatch.setenv("OMP_NUM_THREADS", "2")
    monkeypatch.setattr(onnx_engine, "_Graph", lambda _, threads, *__: loads.append(threads))
    engine = onnx_engine.OnnxEngine(Path(), Task([1]), 0)
    assert [engine.start(sizes) for sizes in [[9], [6, 4]] * 2] == [1, 2, 1, 2]
    assert loads == [2, 1]
