"""A pool of threads that maps over streams, in order and only a little ahead."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Self, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers(ThreadPoolExecutor):
    """Maps may be chained freely, since only the thread that reads the last one ever waits."""

    def __init__(self, threads: int) -> None:
        super().__init__(threads)
        self.threads = threads

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.shutdown(cancel_futures=True)

    def stream(self, work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        running: deque[Future[Result]] = deque()
        for item in items:
            running.append(self.submit(work, item))
            if len(running) > self.threads + 1:
                yield running.popleft().result()
        while running:
            yield running.popleft().result()
