"""One module for each section of the performance page. Each has `measure(bench) -> Report`."""
