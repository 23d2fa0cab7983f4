"""One request: what its transport knows, and what it is served from."""

from collections.abc import Awaitable, Callable, Mapping

from msgspec import Struct

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.listed_arguments import AS_WRITTEN, ListedArguments
from rushlight.gateway.calls import Progress, ignore_progress
from rushlight.gateway.events.event import RequestEvent
from rushlight.gateway.tools.files.base import Files
from rushlight.gateway.tools.names import CALL, CALL_READ
from rushlight.gateway.tools.page_links import PageLinks
from rushlight.gateway.tools.results.kept import Reader
from rushlight.gateway.tools.snapshot import Snapshot
from rushlight.policies.caller import Caller


class BadRequest(ToolError):
    """The client is at fault, not the model: an error of the protocol, not of a tool."""


class RequestContext(Struct):
    """Who is calling, and what their transport and client can do."""

    caller: Caller
    files: Files
    direct: bool = False
    progress: Progress = ignore_progress
    trace: Mapping[str, str] = {}
    cannot_ask: str | None = "this client cannot ask the user"
    """Why a question would not reach a person, or None if it would."""
    answers: Mapping[str, JsonObject] = {}
    state: str | None = None
    """Comes from the protocol, beside the answers. Nothing in a tool's arguments reaches either."""
    exploring: bool = False
    """It comes from the explorer's page, which has that tool even where no client is offered it."""
    operator: Caller | None = None
    """Who is at the explorer's page, if they act as someone else."""
    client_holds_state: bool = False
    """The state went to the client and came back, as it does in the modern era."""
    check_headers: Callable[[str, JsonObject], None] | None = None
    """Given a visible operation's name and listed schema. Raises `BadRequest` if headers belie the body."""
    links: Callable[[], PageLinks | None] = lambda: None
    """None unless the request came to a server that has the pages."""
    opens_links: bool = False
    """The client takes a URL elicitation."""
    check_connected: Callable[[Caller, Snapshot, str, bool], Awaitable[None]] | None = None
    """Raises `SignInRequired` if the caller has yet to connect that source; with True, also if it refused."""
    sent_write: bool = False
    """Set by the call path, for a transport that has to cut the request off."""
    completed: Callable[[], JsonObject] = dict
    """Likewise: the writes of a script so far."""

    def own_links(self) -> PageLinks | None:
        """None unless this caller can sign in to the pages."""
        links = self.links()
        return links if links and links.can_serve(self.caller) else None


class ToolRequest(Struct):
    """What each step of a request is given. It keeps its snapshot to the end, whatever is reloaded."""

    snapshot: Snapshot
    context: RequestContext
    event: RequestEvent
    reads_only: bool = False
    """It came through `call_read_tool`."""
    select: str | None = None
    """JMESPath, to apply to the result."""
    is_listed: bool = False
    """It came through a tool of the operation's own, in Direct mode or by a pin."""
    spelling: ListedArguments = AS_WRITTEN
    """How that tool names its arguments. Set once the operation is found."""

    def __post_init__(self) -> None:
        self.event.operator = self.context.operator

    @property
    def has_scripts(self) -> bool:
        """Direct mode has none, since clients there judge each tool."""
        return self.snapshot.settings.scripts and not self.context.direct

    @property
    def reader(self) -> Reader:
        through = CALL_READ if self.snapshot.settings.read_tool else CALL
        return Reader(
            self.context.caller.identity, None if self.context.direct else through, self.has_scripts
        )
