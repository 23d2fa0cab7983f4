"""What an operation is, and finding one. Nothing here knows a protocol."""
