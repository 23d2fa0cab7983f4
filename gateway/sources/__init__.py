"""Where operations come from. Sources know neither each other nor the server."""
