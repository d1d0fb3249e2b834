"""What the hosted models share: keys, batches, concurrency, retries and the checks on a reply."""

import os
import re
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, ThreadPoolExecutor, wait
from functools import cached_property
from typing import Any, NamedTuple
from urllib.parse import urlsplit

import numpy as np
import tenacity

from cce.arrays import Array, usable_rows
from cce.messages import Error
from cce.models.embedder import Batch, Embedder, Refusal, Text
from cce.models.hosted.failures import TooLarge, Transient, classify
from cce.models.options import Embedding
from cce.records.signature import digest
from cce.records.vectors import parse_vector


class Reply(NamedTuple):
    """What a service answered to one request."""

    vectors: Sequence[tuple[int | None, Any]]  # each with its index, if the service gives one
    model: str | None = None  # what the service says that it ran


Send = Callable[[list[str]], Reply]
TIMEOUT_SECONDS = 120


class HostedEmbedder(Embedder):
    """A provider gives its limits and `connect`."""

    paid = True
    packages: str  # what to install
    key_variable: str
    default_endpoint: str
    most_texts: int
    most_tokens: int

    def __init__(self, name: str, options: Embedding) -> None:
        super().__init__(name, options)
        self.model = name.partition(":")[2]
        self.service = options.service
        self.endpoint = (self.service.base_url or self.default_endpoint).rstrip("/")
        address = urlsplit(self.endpoint)
        if address.scheme not in ("http", "https") or "@" in address.netloc or address.query:
            raise Error("--base-url must be an http(s) address with no password or query in it")
        self.is_elsewhere = self.endpoint != self.default_endpoint
        self.settings = {
            "model": name,
            "endpoint": digest([self.endpoint]) if self.is_elsewhere else None,
            "dimensions": self.service.dimensions,
        }
        self._size: int | None = None  # that of the vectors that have come
        self._secret = ""
        self._stopping = threading.Event()
        self._lock = threading.Lock()

    def connect(self) -> Send:
        """Import the SDK, and give a function that sends one batch of texts."""
        raise NotImplementedError

    def key(self) -> str | None:
        """The provider's own key goes only to the provider."""
        variable = self.service.api_key_env or (None if self.is_elsewhere else self.key_variable)
        if variable is None:
            return None
        self._secret = os.environ.get(variable, "").strip()
        if not self._secret:
            # A key given by mistake in place of a variable's name must not be shown.
            shown = (
                variable
                if re.fullmatch("[A-Z][A-Z0-9_]*", variable)
                else "that --api-key-env names"
            )
            raise Error(f"{self.name} needs a key: set the environment variable {shown}")
        if not re.fullmatch("[!-~]+", self._secret):
            raise Error(f"the key in {variable} holds a space or a character that no key has")
        return self._secret

    @cached_property
    def _send(self) -> Send:
        try:
            return self.connect()
        except ImportError:
            raise Error(f"{self.name} needs its maker's SDK: pip install {self.packages}") from None

    def _batches(self, texts: Sequence[Text]) -> Iterator[list[Text]]:
        most_texts = self.service.batch_size or self.most_texts
        batch: list[Text] = []
        tokens = 0
        for text in texts:
            bound = len(text.text.encode()) + 2  # a token is a byte or more, and two may be added
            if batch and (len(batch) == most_texts or tokens + bound > self.most_tokens):
                yield batch
                batch, tokens = [], 0
            batch.append(text)
            tokens += bound
        if batch:
            yield batch

    def count_requests(self, texts: Sequence[Text]) -> int:
        """How many batches these texts make, within the service's limits."""
        return sum(1 for _ in self._batches(texts))

    def embed(self, texts: Sequence[Text], stop_at_refusal: bool) -> Iterator[Batch | Refusal]:
        """After a failure or Ctrl-C nothing more is sent, but replies on their way are kept."""
        send = self._send
        waiting = deque(self._batches(texts))
        running: dict[Future[Array], list[Text]] = {}
        failure: BaseException | None = None
        self._stopping.clear()
        pool = ThreadPoolExecutor(self.service.concurrency)
        try:
            while running or (waiting and not self._stopping.is_set()):
                # One reply shows whether the service heeds --dimensions, before more are paid for.
                is_trial = self.service.dimensions and self._size is None
                at_once = 1 if is_trial else self.service.concurrency
                while waiting and not self._stopping.is_set() and len(running) < at_once:
                    batch = waiting.popleft()
                    running[pool.submit(self._request, send, batch)] = batch
                try:
                    done = {
                        future: running.pop(future)
                        for future in wait(running, None, FIRST_COMPLETED).done
                    }
                except KeyboardInterrupt as interrupt:
                    if isinstance(failure, KeyboardInterrupt):
                        raise
                    failure, done = interrupt, {}
                    self._stopping.set()
                # Replies that came together are stored together, in one write to the disk.
                if good := [future for future in done if not future.exception()]:
                    vectors = np.concatenate([future.result() for future in good])
                    yield Batch([text for future in good for text in done.pop(future)], [vectors])
                for future, batch in done.items():
                    error = future.exception()
                    if isinstance(error, TooLarge) and len(batch) > 1:
                        waiting.extendleft([batch[len(batch) // 2 :], batch[: len(batch) // 2]])
                    elif isinstance(error, TooLarge):
                        yield Refusal(batch[0], f"is refused by {self.name}: {error}")
                        if stop_at_refusal:
                            self._stopping.set()
                    elif not self._stopping.is_set():
                        failure = error
                        self._stopping.set()
        finally:
            self._stopping.set()
            pool.shutdown(wait=False)
        if failure:
            raise failure

    def _request(self, send: Send, batch: list[Text]) -> Array:
        back_off = tenacity.wait_exponential_jitter(initial=0.5, max=60, jitter=0.5)

        def pause(state: tenacity.RetryCallState) -> float:
            error = state.outcome.exception() if state.outcome else None
            return max(back_off(state), getattr(error, "retry_after", 0))

        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception_type(Transient),
            stop=tenacity.stop_after_attempt(self.service.retries + 1),
            wait=pause,
            sleep=self._sleep,
            reraise=True,
        )
        try:
            return retrying(self._attempt, send, [text.text for text in batch])
        except Transient as error:
            raise Error(
                f"{self.name} failed {self.service.retries + 1} times ({error}); "
                "what came back is cached, so run the command again to go on"
            ) from None

    def _sleep(self, seconds: float) -> None:
        if self._stopping.wait(seconds):
            raise Error("stopped")

    def _attempt(self, send: Send, texts: list[str]) -> Array:
        try:
            reply = send(texts)
        except TooLarge:
            raise
        except Exception as error:  # each SDK, and the HTTP library under it, has its own
            hint = "; --api-key-env names the key for a --base-url"
            needs_hint = self.is_elsewhere and not self._secret
            raise classify(error, self.name, self._secret, hint * needs_hint) from None
        if self.is_elsewhere and reply.model:
            with self._lock:
                self.confirm_served(reply.model)
        try:
            return self._checked(reply.vectors, len(texts))
        except ValueError as fault:
            raise Transient(f"a reply {fault}") from None

    def _checked(self, reply: Sequence[tuple[int | None, Any]], count: int) -> Array:
        if len(reply) != count:
            raise ValueError(f"had {len(reply)} vectors for {count} texts")
        by_index = dict(reply)
        if set(by_index) == {None}:
            by_index = {index: vector for index, (_, vector) in enumerate(reply)}
        if set(by_index) != set(range(count)):
            raise ValueError("did not number its vectors once each")
        vectors = [parse_vector(by_index[index]) for index in range(count)]
        asked, sizes = self.service.dimensions, set(map(len, vectors))
        if asked and len(sizes) == 1 and asked not in sizes and self._size is None:
            raise Error(
                f"{self.name} ignores --dimensions {asked}, and gives vectors of "
                f"{len(vectors[0])} numbers; leave the option out"
            )
        size = self._size or asked or len(vectors[0])
        for vector in vectors:
            if len(vector) != size:
                raise ValueError(f"had a vector of {len(vector)} numbers, not {size}")
        matrix = np.stack(vectors)
        if not usable_rows(matrix).all():
            raise ValueError("had a vector that is zero or not finite")
        self._size = size
        return matrix
