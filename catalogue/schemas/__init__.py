"""JSON Schemas: checking arguments against them, and showing them in few bytes."""
