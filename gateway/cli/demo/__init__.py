"""`rushlight demo`: a small shop API, served on loopback. Only that command imports it."""
