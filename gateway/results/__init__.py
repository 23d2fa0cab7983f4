"""Keeping replies small without losing anything: pages, selections, and links to bytes."""
