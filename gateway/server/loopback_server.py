"""uvicorn for what serves only the user's own machine: the explorer's page and the demo's shop."""

from types import FrameType

import uvicorn
from starlette.types import ASGIApp

_SHUTDOWN_SECONDS = 2


class LoopbackServer(uvicorn.Server):
    """Leaves logging as it is, and returns at a signal, so that its caller can still clean up."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__(
            uvicorn.Config(
                app,
                ws="none",
                lifespan="off",
                log_config=None,
                access_log=False,
                timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
            )
        )

    def handle_exit(self, sig: int, frame: FrameType | None) -> None:
        """uvicorn's own raises the signal again afterwards, which would skip closing the sources."""
        self.should_exit = True
