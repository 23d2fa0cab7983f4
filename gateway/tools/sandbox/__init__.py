"""Runs Python code apart from the gateway. Nothing but text passes in and out, and it makes no call."""
