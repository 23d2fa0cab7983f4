"""Files as arguments and results: on disk for a local client, or behind signed URLs over HTTP."""
