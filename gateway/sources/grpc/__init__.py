"""The unary methods of gRPC services as operations.

It calls a server, or servicers in this process, and imports no other kind of source. Only `settings` and
`source` load without grpcio.
"""
