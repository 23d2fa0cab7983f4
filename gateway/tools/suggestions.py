"""What `unknown_tool` offers in place of a name that the caller cannot use."""

import asyncio
from weakref import WeakKeyDictionary

from rushlight.catalogue.catalogue import Catalogue
from rushlight.catalogue.search.near_names import NearNames
from rushlight.gateway.tools.request import ToolRequest

_tables: WeakKeyDictionary[Catalogue, NearNames] = WeakKeyDictionary()
_building: WeakKeyDictionary[Catalogue, asyncio.Lock] = WeakKeyDictionary()


async def suggestions(request: ToolRequest, name: str) -> list[str]:
    """The nearest names that the caller may see. They are the same whether `name` is hidden or absent."""
    snapshot = request.snapshot
    catalogue = snapshot.catalogue
    # Built on first use, as most catalogues never need it, and in a thread, as a large one takes a while.
    if catalogue not in _tables:
        async with _building.setdefault(catalogue, asyncio.Lock()):
            if catalogue not in _tables:
                _tables[catalogue] = await asyncio.to_thread(NearNames, catalogue)
    return await _tables[catalogue].nearest(name, snapshot.hooks.view(request.context.caller, catalogue))
