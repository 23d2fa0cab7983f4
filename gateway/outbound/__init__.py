"""HTTP requests that leave the gateway, for an API or for an issuer's keys."""
