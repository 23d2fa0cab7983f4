"""A gRPC service that knows nothing of Rushlight. `python depot.py [ADDRESS]` serves it.

It compiles depot.proto as it starts, which needs grpcio-tools.
"""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc
from grpc_reflection.v1alpha import reflection

messages, services = grpc.protos_and_services("depot.proto")


class Orders(services.OrdersServicer):
    def Track(self, request, context):
        if request.order_id != 7:
            context.abort(grpc.StatusCode.NOT_FOUND, "no such order")
        return messages.Order(order_id=7, place="Loading bay")


class RequireUser(grpc.ServerInterceptor):
    def intercept_service(self, continuation, details):
        if details.method.startswith("/depot.") and "x-user" not in dict(details.invocation_metadata):
            return grpc.unary_unary_rpc_method_handler(
                lambda request, context: context.abort(grpc.StatusCode.UNAUTHENTICATED, "who is asking?")
            )
        return continuation(details)


if __name__ == "__main__":
    server = grpc.server(ThreadPoolExecutor(4), interceptors=[RequireUser()])
    services.add_OrdersServicer_to_server(Orders(), server)
    reflection.enable_server_reflection(["depot.Orders"], server)
    port = server.add_insecure_port(sys.argv[1] if len(sys.argv) > 1 else "127.0.0.1:50051")
    server.start()
    print(f"Listening on port {port}", flush=True)
    server.wait_for_termination()
