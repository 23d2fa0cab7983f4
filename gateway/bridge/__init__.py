"""`rushlight bridge`: JSON-RPC from stdio to Streamable HTTP, and back."""
