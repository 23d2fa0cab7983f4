import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
import pytest
from google.protobuf import descriptor_pb2, descriptor_pool, message_factory
from grpc_reflection.v1alpha import reflection, reflection_pb2

from rushlight.gateway.sources.grpc.descriptors import WELL_KNOWN


@pytest.fixture(scope="session")
def descriptor_set(tmp_path_factory):
    """shop.proto, compiled. It is also put in the default pool, as importing generated code would."""
    path = tmp_path_factory.mktemp("protos") / "shop.binpb"
    options = ["-I.", "--include_imports", "--include_source_info", f"--descriptor_set_out={path}"]
    protoc = [sys.executable, "-m", "grpc_tools.protoc", *options, "shop.proto"]
    subprocess.run(protoc, cwd=Path(__file__).parent, check=True)
    for file in descriptor_pb2.FileDescriptorSet.FromString(path.read_bytes()).file:
        if file.name not in WELL_KNOWN:
            descriptor_pool.Default().Add(file)
    return path


@pytest.fixture(scope="session")
def item(descriptor_set):
    return message_factory.GetMessageClass(descriptor_pool.Default().FindMessageTypeByName("shop.Item"))


class Shop:
    """A server that echoes each request's bytes, until a test replaces `answer`."""

    def __init__(self, versions=("v1alpha",), credentials=None, address="127.0.0.1:0"):
        self.answer = lambda request, context: request
        self.metadata = []
        self.server = grpc.server(ThreadPoolExecutor(4))
        handler = grpc.unary_unary_rpc_method_handler(self._handle)
        self._serve("shop.Shop", dict.fromkeys(["Read", "Put", "Write", "Count"], handler))
        for version in versions:
            name = f"grpc.reflection.{version}.ServerReflection"
            info = grpc.stream_stream_rpc_method_handler(
                reflection.ReflectionServicer(["shop.Shop", "shop.Undescribed", name]).ServerReflectionInfo,
                reflection_pb2.ServerReflectionRequest.FromString,
                reflection_pb2.ServerReflectionResponse.SerializeToString,
            )
            self._serve(name, {"ServerReflectionInfo": info})
        server = self.server
        port = (
            server.add_secure_port(address, credentials) if credentials else server.add_insecure_port(address)
        )
        self.address = f"127.0.0.1:{port}"
        self.table = {"grpc": self.address, "tls": bool(credentials)}
        server.start()

    def _serve(self, service, handlers):
        self.server.add_generic_rpc_handlers([grpc.method_handlers_generic_handler(service, handlers)])

    def _handle(self, request, context):
        self.metadata.append(dict(context.invocation_metadata()))
        return self.answer(request, context)

    def stop(self):
        self.server.stop(0).wait()


@pytest.fixture
def serve(descriptor_set):
    shops = []

    def serve(**options):
        shops.append(Shop(**options))
        return shops[-1]

    yield serve
    for shop in shops:
        shop.stop()


@pytest.fixture
def shop(serve):
    return serve()


@pytest.fixture
async def client(started, shop, descriptor_set):
    return (await started({"s": shop.table | {"descriptors": descriptor_set}})).client()
