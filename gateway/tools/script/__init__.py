"""The built-in `script`. It runs in `sandbox`, and its calls take the call path like any others."""
