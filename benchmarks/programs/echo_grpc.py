"""A gRPC echo service. Writes its descriptor set to the file that is its argument, and prints its address."""

from __future__ import annotations

import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import grpc
from google.protobuf import descriptor_pb2, text_format

_DESCRIPTORS = """file {
  name: "echo.proto" package: "echo" syntax: "proto3"
  message_type { name: "Note" field { name: "text" number: 1 type: TYPE_STRING label: LABEL_OPTIONAL } }
  service { name: "Echo" method { name: "Say" input_type: ".echo.Note" output_type: ".echo.Note" } }
}"""

if __name__ == "__main__":
    described = text_format.Parse(_DESCRIPTORS, descriptor_pb2.FileDescriptorSet())
    Path(sys.argv[1]).write_bytes(described.SerializeToString())
    methods: dict[str, grpc.RpcMethodHandler[bytes, bytes]] = {
        "Say": grpc.unary_unary_rpc_method_handler(lambda request, context: request)
    }
    server = grpc.server(ThreadPoolExecutor(1), [grpc.method_handlers_generic_handler("echo.Echo", methods)])
    port = server.add_insecure_port("127.0.0.1:0")
    server.start()
    print(f"127.0.0.1:{port}", flush=True)
    server.wait_for_termination()
