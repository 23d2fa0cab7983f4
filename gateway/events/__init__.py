"""One event for each request, and its sinks. A sink records a request, and never decides anything."""
