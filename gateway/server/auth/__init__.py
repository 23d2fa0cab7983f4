"""Turns an HTTP request into a `Caller`. Its only requests out are for an issuer's keys."""
