"""The unary methods of gRPC services as operations. Only `settings` and `source` load without grpcio."""
