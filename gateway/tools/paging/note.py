"""What a reply's note says of a list that goes on: `next_page`, `total`, or that there is no way on."""

from msgspec import Struct

from rushlight.catalogue.errors import ToolError
from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.listed_arguments import ListedArguments
from rushlight.catalogue.sealer import Sealer
from rushlight.catalogue.text import encode_json, from_json, json_size
from rushlight.gateway.calls import Result
from rushlight.gateway.config.limits import Limits
from rushlight.gateway.tools.names import CALL
from rushlight.gateway.tools.paging.parameters import Position
from rushlight.gateway.tools.paging.signs import paging_headers
from rushlight.gateway.tools.paging.style import Earlier, NoList, Paging
from rushlight.gateway.tools.results.kept import READ_RESULT, Reader

_PURPOSE = "page"
_EDGE_CHARACTERS = 20_000  # What is said of a list stands before it or after it.
_LEADING_ON = ('"next', ".nextlink", '"continu', 'cursor"')
_OF_A_LIST = (
    '"total',
    '"count"',
    '.count"',
    'more"',
    '"has_next',
    '"hasnext',
    'last"',
    'truncated"',
    '"incomplete',
)


def may_be_a_page(paging: Paging, result: Result) -> bool:
    """A quick test, which spares most results from being parsed."""
    if (
        result.is_error
        or paging.table.whole
        or not (paging.operation.read_only or paging.parameters.can_move)
    ):
        return False
    if paging.is_expected or paging_headers(result.headers):
        return True
    match result.content:
        case [{"type": "text", "text": str(text)}] if text.startswith("{"):
            if len(text) > 2 * _EDGE_CHARACTERS:
                text = text[:_EDGE_CHARACTERS] + text[-_EDGE_CHARACTERS:]
            if "[" in text:
                words = _LEADING_ON if text.startswith('{"id":') else _LEADING_ON + _OF_A_LIST
                return any(map(text.lower().__contains__, words))
    return False


class PageNotes(Struct, frozen=True):
    """For one request."""

    reader: Reader
    select: str | None
    sealer: Sealer
    limits: Limits
    listed_name: str
    spelling: ListedArguments
    """With `listed_name`, how the operation's own tool is called."""

    async def note(self, paging: Paging, result: Result, position: Position) -> JsonObject:
        """Empty unless the list may go on."""
        try:
            try:
                page = await paging.page(result, position, Earlier())
            except NoList:
                named = await paging.named_next(result, position)
                return self._way_on(paging, named) if named else {}
        except ToolError:  # The call has run, so its result goes on.
            return {"more": "There may be more pages: this one was too large to look through."}
        if page.is_one_thing or page.looks_last or (page.is_guess and not paging.operation.read_only):
            return {}
        total = {} if page.total is None else {"total": page.total}
        if page.next:
            return total | self._way_on(paging, page.next)
        if not page.doubt:
            return {}
        return total | {"more": f"This may not be all: {self.spelling.reworded(page.doubt)}."}

    def _way_on(self, paging: Paging, position: Position) -> JsonObject:
        name, arguments, is_read = paging.operation.name, position.arguments, paging.operation.read_only
        if position.carried:
            if not is_read:
                return {"more": "The API has more, but the next page is offered only for a known read."}
            call = encode_json((name, arguments, position.carried))
            cursor = self.sealer.seal(call, _PURPOSE, self.reader.owner, self.limits.kept_seconds)
            name, arguments = READ_RESULT, {"cursor": cursor}
        elif self.reader.through is None:
            name, arguments = self.listed_name, self.spelling.to_listed(arguments)
        select = {"select": self.select} if self.select else {}
        if self.reader.through is None:
            step = {"tool": name, "arguments": arguments | select}
        else:
            tool = self.reader.through if is_read else CALL
            step = {"tool": tool, "arguments": {"name": name, "arguments": arguments} | select}
        if json_size(step) > self.limits.reply_bytes // 4:
            advice = " Use call_all in a script." if self.reader.has_scripts else ""
            return {"more": f"There may be more, but the next page's call is too long to show.{advice}"}
        return {"next_page": step}


def sealed_page(sealer: Sealer, cursor: str, owner: str) -> tuple[str, Position] | None:
    """The operation and the call that a cursor stands for. None unless it is this caller's, for a page."""
    try:
        name, arguments, carried = from_json(sealer.open(cursor, _PURPOSE, owner))
    except ToolError:
        return None
    return name, Position(arguments, carried)
