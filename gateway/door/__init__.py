"""The one door. Every mode, transport and command comes through here, and nothing here knows the SDK."""
