"""Calling an HTTP API: arguments become a request, and its response becomes a result."""
