"""What the gateway says about its own work: the audit log, traces and metrics."""
