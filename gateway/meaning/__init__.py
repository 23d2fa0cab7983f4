"""The sentence model behind hybrid ranking: fetching it, running it, and keeping its vectors."""
