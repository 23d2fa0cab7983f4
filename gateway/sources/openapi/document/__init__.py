"""From the bytes of a document to its compiled form.

It reads local files and writes the cache, but never uses the network. It runs in worker processes, so its
imports stay light: nothing of `http` or `config`.
"""
