from support.loading import load  # noqa: F401
