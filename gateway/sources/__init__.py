"""Operations out, with one package for each kind.

A source only yields operations. It knows no other kind, and nothing of `tools`, the runtime or the server.
"""
