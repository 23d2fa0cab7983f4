"""Messages between the pool and a worker. The worker starts sooner for not importing the pool."""

from typing import IO, Any, TypeVar

import msgspec

_SIZE_BYTES = 8

T = TypeVar("T")


def send(pipe: IO[bytes], message: Any) -> None:
    """As MessagePack after its length, which is how `receive` finds the end. It blocks until written."""
    data = msgspec.msgpack.encode(message)
    pipe.writelines((len(data).to_bytes(_SIZE_BYTES), data))
    pipe.flush()


def receive(pipe: IO[bytes], kind: type[T]) -> T:
    """Raises `msgspec.DecodeError` if the other side has gone."""
    return msgspec.msgpack.decode(pipe.read(int.from_bytes(pipe.read(_SIZE_BYTES))), type=kind)
