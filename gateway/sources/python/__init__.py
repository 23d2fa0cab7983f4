"""Python functions as operations."""
