"""Makes importing the MCP SDK a fifth cheaper, without changing pydantic or any model of a host's."""

from contextlib import suppress


def defer_sdk_models() -> None:
    """The SDK has hundreds of private models, of which a gateway uses a few. Each is built on first use."""
    with suppress(ImportError):  # Should the SDK move their base class, starting is only slower.
        from mcp_types._wire_base import WireModel

        WireModel.model_config["defer_build"] = True
