"""From the bytes of a document to its compiled form. Runs in worker processes, so imports stay light."""
