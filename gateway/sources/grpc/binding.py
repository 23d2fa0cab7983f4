"""Where a program lists the methods of its own servicers that it offers."""

import inspect
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from rushlight.policies.caller import Caller

try:
    import grpc
    from google.protobuf import descriptor_pool
    from google.protobuf.descriptor import MethodDescriptor
    from google.protobuf.message_factory import GetMessageClass
except ModuleNotFoundError as error:
    raise ImportError("GrpcBinding needs an extra: pip install 'rushlight[grpc]'") from error

from rushlight.gateway.sources.grpc.methods import origin_of, streams


@dataclass(frozen=True, slots=True)
class Bound:
    """A unary method with the servicer's function for it, as `GrpcBinding.add` checked them."""

    method: MethodDescriptor
    function: Callable[..., Any]
    handler: Any
    """What a server would find at the end of its interceptors."""


class GrpcBinding:
    """Methods to be called in this process, as one source.

    `interceptors` are those that the service's own server is given, sync or aio. `metadata` and
    `auth_context` put the verified caller where those look for one. Both run in the call's own
    context, so either may also set a `ContextVar`.
    """

    def __init__(
        self,
        interceptors: Iterable[Any] = (),
        *,
        metadata: Callable[[Caller], Mapping[str, str | bytes]] = lambda caller: {},
        auth_context: Callable[[Caller], Mapping[str, Sequence[bytes]]] = lambda caller: {},
    ) -> None:
        self.interceptors = tuple(interceptors)
        self.metadata = metadata
        self.auth_context = auth_context
        self.bound: dict[str, Bound] = {}
        for each in self.interceptors:
            if not callable(getattr(each, "intercept_service", None)):
                raise TypeError(f"{each!r} is not a server interceptor: it has no intercept_service.")
        kinds = {inspect.iscoroutinefunction(each.intercept_service) for each in self.interceptors}
        if len(kinds) > 1:
            raise TypeError("The interceptors must be all sync or all aio, as on a server.")
        self.is_sync = kinds == {False}

    def add(self, full_name: str, servicer: object) -> None:
        """Offers `servicer`'s method, named as `package.Service/Method`. Call it before serving."""
        method = _find(full_name)
        origin, function = origin_of(method), getattr(servicer, method.name, None)
        if streams(method):
            raise ValueError(f"{origin} is a streaming method; only unary methods can be bound.")
        if origin in self.bound:
            raise ValueError(f"{origin} is already bound.")
        if isinstance(servicer, type) or not callable(function):
            raise TypeError(f"{servicer!r} is not a servicer instance with the method {method.name}.")
        if self.is_sync and inspect.iscoroutinefunction(function):
            raise TypeError(f"{origin} is async, so it needs aio interceptors.")
        request, response = GetMessageClass(method.input_type), GetMessageClass(method.output_type)
        handler = grpc.unary_unary_rpc_method_handler(
            function, request.FromString, response.SerializeToString
        )
        self.bound[origin] = Bound(method, function, handler)


def _find(full_name: str) -> Any:
    service, _, name = full_name.lstrip("/").replace("/", ".").rpartition(".")
    try:
        methods = descriptor_pool.Default().FindServiceByName(service).methods_by_name
    except KeyError:
        raise ValueError(
            f"{full_name} names no known service. Write package.Service/Method, and import its _pb2 module."
        ) from None
    if name not in methods:
        raise ValueError(f"{service} has no method {name}. It has {', '.join(methods)}.")
    return methods[name]
