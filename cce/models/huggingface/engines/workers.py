"""Work on several threads. To import concurrent.futures would be a thirtieth of a quick check."""

from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from queue import SimpleQueue
from threading import Thread


def side_by_side[T, R](work: Callable[[T], R], tasks: Sequence[T], workers: int) -> Iterator[R]:
    """Each task's result, in order. Once one fails or the caller stops, no other is begun."""
    if min(workers, len(tasks)) < 2:
        yield from map(work, tasks)
        return
    outcomes = [SimpleQueue[tuple[R] | BaseException]() for _ in tasks]
    waiting = deque(zip(tasks, outcomes, strict=True))

    def serve() -> None:
        with suppress(IndexError):  # no task is left
            while True:
                task, outcome = waiting.popleft()
                try:
                    outcome.put((work(task),))
                except BaseException as error:
                    waiting.clear()
                    outcome.put(error)

    threads: list[Thread] = []
    try:
        for _ in tasks[:workers]:
            (thread := Thread(target=serve)).start()
            threads.append(thread)
        for outcome in outcomes:
            if isinstance(result := outcome.get(), BaseException):
                raise result
            yield result[0]
    finally:
        waiting.clear()
        for thread in threads:
            thread.join()
