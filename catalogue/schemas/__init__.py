"""JSON Schemas: checking arguments against them, and showing them in few bytes.

It never fetches a reference, and imports nothing of `index` or `search`.
"""
