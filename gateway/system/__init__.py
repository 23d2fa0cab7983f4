"""This process and this machine. It imports nothing else of the gateway."""
