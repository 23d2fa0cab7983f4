"""The names that APIs give to the parts of paging, as `plain` spells them. The likeliest come first."""

import re

_PUNCTUATION = re.compile(r"[^a-z0-9]")


def plain(name: str) -> str:
    """So that `page_size`, `pageSize` and `page[size]` are one name."""
    return _PUNCTUATION.sub("", name.lower())


def _words(text: str) -> tuple[str, ...]:
    return tuple(text.split())


# Parameters.
GROUPS = _words("body page pageable paging pagination params request query options input")
PAGE = _words("page pagenumber pagenum pageno pageindex pagenr currentpage")
OFFSET = _words("offset pageoffset skip startat startindex firstresult skipcount")
VAGUE_OFFSET = _words("start from first")
CURSOR = _words(
    """cursor pagetoken nexttoken nextpagetoken nextcursor pagecursor startcursor continue continuation
    continuationtoken xmscontinuation paginationtoken paginationkey pagingtoken skiptoken marker bookmark
    pageafter pageinfo scrollid after next page offset"""
)
AFTER = _words("startingafter startafter afterid")
BACKWARDS = "endingbefore"
SIZE = _words(
    """perpage pagesize pagelimit pagelen itemsperpage resultsperpage maxpagesize limit maxresults maxitems
    maxrecords top"""
)
VAGUE_SIZE = _words("size count take rows max first")

# Replies.
ITEMS = _words("items data results value values content records entries elements resources hits result list")
WRAPPERS = (*ITEMS, "embedded", "response", "payload", "d")
NOT_ITEMS = _words(
    "errors warnings warningmessages included includes sort facets schemas unreachable aggregations"
)
ABOUT_PAGING = _words(
    """meta metadata links paging pagination pager page pages pageinfo responsemetadata resultinfo info
    cursor cursors next nextpage"""
)
NEXT = re.compile(
    r"(odata)?next(page|records|results)?(link|url|uri|href|token|cursor|marker|key|number|offset|start(at)?"
    r"|after|id|continuationtoken)?|continue|continuation(token)?|endcursor|after(cursor|url)|cursorafter"
)
MORE = _words("hasmore hasnext hasnextpage hasmoreitems hasmoreresults more moreresults istruncated")
LAST = _words("islast islastpage lastpage last endofstream")
PARTIAL = _words("truncated incompleteresults")
TOTAL = _words(
    "totalcount totalitems totalelements totalresults totalrecords totalentries totalsize odatacount total"
)
PAGES = _words("totalpages pagecount lastpage pages numpages nbpages")
PAGE_ECHO = (*PAGE, "number")
ERRORS = _words("error errors errormessage errorcode")
HARMLESS = _words("kind etag object ok success apiversion odatacontext self href selfhref count")
SUSPECT = re.compile(r"^(?!.*(prev|before|first|sync)).*(next|cursor|token|continu|marker|resum|scroll)")
"""A field that may lead on, though it is not understood."""
