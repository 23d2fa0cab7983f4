"""Who an HTTP request comes from."""
