"""An invented help desk: its records, its API, and everyday tasks to do through a gateway."""
