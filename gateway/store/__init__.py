"""State that outlives a request, in memory or in Valkey. It holds bytes and counters, and reads neither."""
