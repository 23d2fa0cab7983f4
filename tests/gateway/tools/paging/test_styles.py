"""Each style gives the whole list, by `call_all` and by `next_page`, from a server that caps its pages."""

import json
from dataclasses import dataclass, field

import pytest

from support.api import Reply
from support.paging import call_all, followed

CAP = 7
URL = "http://127.0.0.1:9/elsewhere"  # Nothing listens there, so fetching it would fail.
INT, TEXT = "integer", "string"


@dataclass
class Cut:
    """One page of a list."""

    everything: list
    at: int

    def __post_init__(self):
        self.items, self.total = self.everything[self.at : self.at + CAP], len(self.everything)
        self.end, self.number, self.pages = self.at + CAP, self.at // CAP + 1, -(-self.total // CAP)
        self.more = self.end < self.total

    def if_more(self, value, otherwise=None):
        return value if self.more else otherwise


@dataclass
class Style:
    parameters: dict
    start: object
    reply: object
    select: str
    headers: object = lambda cut: {}
    options: dict = field(default_factory=dict)


def page(name, first=1):
    return lambda given: (int(given.get(name, first)) - first) * CAP


def offset(name, first=0):
    return lambda given: int(given.get(name, first)) - first


def token(name):
    return lambda given: int(given.get(name, "t0")[1:])


def after(name):
    return lambda given: int(given.get(name, "c-1")[1:]) + 1


def bare(cut):
    return cut.items


NUMBERED = {"page": INT, "per_page": INT}
PAGE_OBJECT = {"type": "object", "properties": {"number": {"type": INT}, "size": {"type": INT}}}
PAGEABLE = {"type": "object", "properties": {"page": {"type": INT, "minimum": 0}, "size": {"type": INT}}}
# fmt: off
STYLES = {
    "bare page numbers": Style(NUMBERED, page("page"), bare, "@"),
    "bare page numbers from 0": Style({"page": {"type": INT, "default": 0}}, page("page", 0), bare, "@"),
    "bare offsets": Style({"skip": INT, "limit": INT}, offset("skip"), bare, "@"),
    "GitHub": Style(NUMBERED, page("page"), bare, "@", lambda c: {
        "Link": c.if_more(f'<{URL}?a=1,2&page={c.number + 1}>; rel="next", <{URL}?page=9>; rel="last"')}),
    "GitHub's since": Style({"since": INT, "per_page": INT}, offset("since"), bare, "@", lambda c: {
        "Link": c.if_more(f'<{URL}?since={c.end}>; rel="next", ', "") + f'<{URL}{{?since}}>; rel="first"'}),
    "GitLab": Style(NUMBERED, page("page"), bare, "@", lambda c: {
        "X-Next-Page": c.if_more(c.number + 1, "")}),
    "WordPress": Style(NUMBERED, page("page"), bare, "@", lambda c: {"X-WP-TotalPages": c.pages}),
    "ASP.NET": Style({"PageNumber": INT}, page("PageNumber"), bare, "@", lambda c: {
        "X-Pagination": json.dumps({"TotalCount": c.total, "HasNext": c.more})}),
    "PostgREST": Style({"offset": TEXT, "limit": TEXT}, offset("offset"), bare, "@", lambda c: {
        "Content-Range": f"{c.at}-{c.end}/{c.total}"}),
    "Django REST framework": Style({"page": INT}, page("page"), lambda c: {
        "count": c.total, "next": c.if_more(f"{URL}?page={c.number + 1}"), "results": c.items}, "results"),
    "Spring Data": Style({"pageable": PAGEABLE}, page("page", 0), lambda c: {
        "content": c.items, "pageable": {"pageNumber": c.number - 1, "offset": c.at}, "sort": [],
        "number": c.number - 1, "last": not c.more, "totalElements": c.total}, "content"),
    "HAL": Style({"page": INT, "size": INT}, page("page", 0), lambda c: {
        "_links": {"self": {"href": URL}} | c.if_more({"next": {"href": f"{URL}?page={c.number}"}}, {}),
        "page": {"size": CAP, "totalElements": c.total, "number": c.number - 1},
    } | ({"_embedded": {"crates": c.items}} if c.items else {}), "_embedded.crates || `[]`"),
    "Laravel": Style({}, page("page"), lambda c: {
        "data": c.items, "links": {"next": c.if_more(f"{URL}?page={c.number + 1}")},
        "meta": {"last_page": c.pages, "links": [{"url": None, "label": "1"}], "total": c.total}}, "data"),
    "fastapi-pagination": Style({"page": {"type": INT, "default": 1}, "size": INT}, page("page"), lambda c: {
        "items": c.items, "total": c.total, "page": c.number, "size": CAP, "pages": c.pages}, "items"),
    "JSON:API": Style({"page": {"schema": PAGE_OBJECT, "style": "deepObject", "explode": True}},
        page("page[number]"), lambda c: {"included": [{"id": 1}], "data": c.items,
        "links": {"next": c.if_more(f"/crates?page%5Bnumber%5D={c.number + 1}")}}, "data"),
    "OData": Style({"$top": INT, "$skip": INT}, token("$skiptoken"), lambda c: {"value": c.items}
        | c.if_more({"@odata.nextLink": f"{URL}?$skiptoken=t{c.end}"}, {}), "value"),
    "FHIR": Style({}, token("ct"), lambda c: {"total": c.total, "entry": c.items, "link": [
        {"relation": "self", "url": URL}, *c.if_more([{"relation": "next", "url": f"?ct=t{c.end}"}], [])]},
        "entry"),
    "Kubernetes": Style({"continue": TEXT, "limit": INT}, token("continue"), lambda c: {
        "kind": "List", "metadata": {"resourceVersion": "1"} | c.if_more({"continue": f"t{c.end}"}, {}),
        "items": c.items}, "items"),
    "Google": Style({"pageToken": TEXT}, token("pageToken"), lambda c: {"crates": c.items, "unreachable": []}
        | c.if_more({"nextPageToken": f"t{c.end}"}, {"nextSyncToken": "s"}), "crates"),
    "Slack": Style({"cursor": TEXT}, token("cursor"), lambda c: {
        "ok": True, "members": c.items, "response_metadata": {"next_cursor": c.if_more(f"t{c.end}", "")}},
        "members"),
    "Stripe": Style({"starting_after": TEXT, "limit": INT}, after("starting_after"), lambda c: {
        "data": c.items, "has_more": c.more, "url": "/v1/crates"}, "data"),
    "Stripe's search": Style({"page": TEXT}, token("page"), lambda c: {
        "data": c.items, "has_more": c.more, "next_page": c.if_more(f"t{c.end}")}, "data"),
    "the last id alone": Style({"after": TEXT, "limit": INT}, after("after"), bare, "@"),
    "Jira": Style({"startAt": INT, "maxResults": INT}, offset("startAt"), lambda c: {
        "startAt": c.at, "total": c.total, "warningMessages": ["x"], "issues": c.items}, "issues"),
    "SCIM": Style({"startIndex": INT, "count": INT}, offset("startIndex", 1), lambda c: {
        "schemas": ["x"], "startIndex": c.at + 1, "totalResults": c.total, "Resources": c.items},
        "Resources"),
    "Twilio": Style({"Page": INT, "PageToken": TEXT}, token("PageToken"), lambda c: {"calls": c.items,
        "next_page_uri": c.if_more(f"/Calls.json?Page={c.number}&PageToken=t{c.end}")}, "calls"),
    "DigitalOcean": Style(NUMBERED, page("page"), lambda c: {"keys": c.items, "meta": {"total": c.total},
        "links": c.if_more({"pages": {"next": f"{URL}?page={c.number + 1}"}}, {})}, "keys"),
    "Airtable": Style({"offset": {"schema": {"type": TEXT}, "description": "From the previous response"}},
        token("offset"), lambda c: {"records": c.items} | c.if_more({"offset": f"t{c.end}"}, {}), "records"),
    "Relay": Style({"after": TEXT, "first": INT}, token("after"), lambda c: {"data": {"crates": {
        "nodes": c.items, "pageInfo": {"endCursor": f"t{c.end}", "hasNextPage": c.more}}}},
        "data.crates.nodes"),
    "a cursor in a POST body": Style({}, token("start_cursor"), lambda c: {
        "results": c.items, "next_cursor": c.if_more(f"t{c.end}"), "has_more": c.more}, "results",
        options={"body": {"start_cursor": TEXT, "page_size": INT}, "override": {"read_only": True}}),
    "spelled out": Style({"ab": TEXT}, token("ab"), lambda c: {
        "a": [1], "b": {"c": c.items}, "weiter": c.if_more(f"t{c.end}")}, "b.c",
        options={"override": {"paging": {"items": "b.c", "cursor": "ab", "next": "weiter"}}}),
    "spelled out, and not declared": Style({}, token("ab"), bare, "@",
        lambda c: {"Weiter": c.if_more(f"t{c.end}")},
        options={"override": {"paging": {"cursor": "ab", "next": "header:Weiter"}}}),
}
# fmt: on


def serve(api, style, everything):
    def respond(request):
        cut = Cut(everything, style.start(request.json if request.body else dict(request.query)))
        return Reply(style.reply(cut), headers=style.headers(cut))

    api.respond = respond


@pytest.mark.parametrize("name", STYLES)
async def test_both_ways_give_every_item_once(depot, api, name):
    style = STYLES[name]
    client = await depot(style.parameters, **style.options)
    for length in (0, 1, CAP, CAP + 1, 2 * CAP, 23):
        everything = [{"id": f"c{n}"} for n in range(length)]
        serve(api, style, everything)

        whole = await call_all(client)
        pages = await followed(client, select=f"{{found:{style.select}}}")

        assert whole.json == everything, length
        assert [item for reply in pages for item in reply.json["found"]] == everything, length
        assert not any("more" in reply.note for reply in pages), length


@pytest.mark.parametrize(
    "name",
    ["Django REST framework", "Spring Data", "fastapi-pagination", "Jira", "Stripe", "Kubernetes", "OData"],
)
async def test_a_list_that_shows_its_end_costs_no_further_request_and_no_note(depot, api, name):
    style = STYLES[name]
    client = await depot(style.parameters)
    serve(api, style, [{"id": f"c{n}"} for n in range(CAP)])

    await call_all(client)
    reply = await client.call("depot_list")

    assert len(api.requests) == 2
    assert not reply.has_note


async def test_pages_from_0_are_not_skipped_where_the_document_does_not_say(depot, api):
    everything = [{"id": n} for n in range(23)]
    serve(api, Style(NUMBERED, page("page", 0), bare, "@"), everything)

    assert (await call_all(await depot(NUMBERED))).json == everything
