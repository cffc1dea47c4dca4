"""The service's two workers: one writes decisions, and one runs the monitor."""

import asyncio
import threading
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from signoff.base.database import DatabaseError
from signoff.live.deciding import Body, Desk, Request
from signoff.live.findings import Monitored
from signoff.live.store import Store
from signoff.live.watching import Watcher
from signoff.web.refusals import report

_ENOUGH = 256  # requests
_MOST_ROWS = 10_000  # to a transaction, unless one request has more


class Batcher:
    """Requests that arrive during one commit share the next."""

    def __init__(self, store: Store) -> None:
        self._desk, self._thread = Desk(store), ThreadPoolExecutor(1)
        self._waiting: list[tuple[Request, asyncio.Future[list[Body]]]] = []
        self._task: asyncio.Task[None] | None = None

    def ask(self, request: Request) -> asyncio.Future[list[Body]]:
        loop = asyncio.get_running_loop()
        self._waiting.append((request, answer := loop.create_future()))
        if self._task is None or self._task.done():
            self._task = loop.create_task(self._drain())
        return answer

    async def _drain(self) -> None:
        while self._waiting:
            count = rows = 0
            while count < len(self._waiting) < _ENOUGH:  # let those that have arrived be read
                count = len(self._waiting)
                await asyncio.sleep(0)
                await asyncio.sleep(0)
            count = 0
            while count < len(self._waiting) and rows < _MOST_ROWS:
                rows, count = rows + len(self._waiting[count][0].rows), count + 1
            batch, self._waiting = self._waiting[:count], self._waiting[count:]
            loop, requests = asyncio.get_running_loop(), [request for request, _ in batch]
            found = await loop.run_in_executor(self._thread, self._answer, requests)
            for (_, answer), each in zip(batch, found, strict=True):
                if answer.done():
                    continue
                if isinstance(each, Exception):
                    answer.set_exception(each)
                else:
                    answer.set_result(each)

    def _answer(self, requests: Sequence[Request]) -> Sequence[list[Body] | Exception]:
        try:
            return self._desk.answer(requests)
        except DatabaseError as error:
            return [DatabaseError(str(error)) for _ in requests]
        except Exception as error:  # one caller's trouble must not be the others'
            if len(requests) == 1:
                return [error]
            return [self._answer([each])[0] for each in requests]


class Monitor:
    """Looks every second or so, and at once when outcomes come."""

    def __init__(self, store: Store) -> None:
        self._watcher, self._wanted, self._stopped = Watcher(store), threading.Event(), False
        self._found, self.looked = self._watcher.look(), time.monotonic()
        self.broken = False
        self._thread = threading.Thread(target=self._run, daemon=True)

    @property
    def last(self) -> Monitored:
        return self._found

    def current(self) -> Monitored:
        return self._watcher.with_state(self._found)

    def start(self) -> None:
        self._thread.start()

    def poke(self) -> None:
        self._wanted.set()

    def stop(self) -> None:
        self._stopped = True
        self.poke()
        self._thread.join(10)

    def _run(self) -> None:
        took = 0.0
        while True:
            self._wanted.wait(min(max(30 * took, 1), 10))
            self._wanted.clear()
            if self._stopped:
                return
            start = time.monotonic()
            try:
                self._found, self.looked = self._watcher.look(), time.monotonic()
                self.broken = False
            except Exception as error:
                self.broken = not isinstance(error, DatabaseError)  # then nothing is written anyway
                report(error, "The monitor failed")
            time.sleep(min(took := time.monotonic() - start, 1))  # decisions come first
