"""The sentence model, and the vectors that it makes of operations.

Only this package downloads or runs a model. Search works without it, by keywords.
"""
