"""What is worked out about operations ahead of any query.

It does no I/O, and of the rest of the catalogue imports only `operation`.
"""
