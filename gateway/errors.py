"""The errors that an operator is meant to read. A caller's is `ToolError`."""


class ConfigError(Exception):
    """The configuration is wrong. The message names the key and the cause, and holds no secret."""


class SourceError(Exception):
    """A source cannot be loaded. The message is for the operator: it names the cause and no secret."""
