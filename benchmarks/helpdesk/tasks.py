"""Ten everyday tasks: what each must learn, each gateway's fixed step, and the same thing in plain Python."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import mean

from benchmarks.documents import Json
from benchmarks.helpdesk.records import Desk

QUESTIONS = {
    "listTickets": "list tickets",
    "getTicket": "get a ticket",
    "createTicket": "create a ticket",
    "updateTicket": "update a ticket",
    "listComments": "list the comments of a ticket",
    "addComment": "add a comment to a ticket",
    "listAgents": "list agents",
    "listOrganizations": "list organizations",
    "getArticle": "get an article",
    "updateArticle": "update an article",
    "listInvoices": "list invoices",
    "listRatings": "list satisfaction ratings",
}
"""What both gateways are asked. The words are near each summary, since ranking is measured elsewhere."""


@dataclass(frozen=True, slots=True)
class Task:
    title: str
    needs: Mapping[str, str]
    """For each operation, the arguments and fields that the model must have been shown."""
    rushlight: Json
    """The arguments of `call_tool`."""
    fastmcp: str
    """The code for `execute`."""
    directly: Callable[[Desk], object]
    """Does the task on a desk, and gives the right answer."""


def _script(code: str) -> Json:
    return {"name": "script", "arguments": {"code": code}}


def _tickets_loop(filters: str) -> str:
    return f"""
tickets, page = [], 1
while True:
    reply = await call_tool("listTickets", {{{filters}, "page": page, "per_page": 100}})
    tickets += reply["data"]
    if len(tickets) >= reply["total"]:
        break
    page += 1
"""


def _cursor_loop(operation: str, items: str) -> str:
    return f"""
{items}, query = [], {{"limit": 100}}
while True:
    reply = await call_tool("{operation}", query)
    {items} += reply["data"]
    if not reply["next_cursor"]:
        break
    query["cursor"] = reply["next_cursor"]
"""


def _busiest(desk: Desk) -> object:
    counts = Counter(ticket["organization_id"] for ticket in desk.where("tickets", status="open"))
    return {desk.one("organizations", id=number)["name"]: count for number, count in counts.most_common(3)}


def _close_stale(desk: Desk) -> object:
    stale = [ticket for ticket in desk.where("tickets", status="solved") if ticket["updated_at"] < "2025-05"]
    return len([desk.change("tickets", ticket["id"], status="closed") for ticket in stale])


def _hand_over(desk: Desk) -> object:
    bruno, hana = (desk.one("agents", name=name)["id"] for name in ("Bruno", "Hana"))
    theirs = desk.where("tickets", status="open", assignee_id=bruno)
    return len([desk.change("tickets", ticket["id"], assignee_id=hana) for ticket in theirs])


def _open_with_note(desk: Desk) -> object:
    firm = desk.one("organizations", name="Oak Labs")
    ticket = desk.add("tickets", subject="Renewal call", organization_id=firm["id"])
    desk.add("comments", ticket_id=ticket["id"], body="Ask about seats.", public=False)
    return ticket["id"]


def _correct_article(desk: Desk) -> object:
    body = desk.one("articles", id=3)["body"].replace("555-0100", "555-0199")
    return "555-0199" in desk.change("articles", 3, body=body)["body"]


def _overdue(desk: Desk) -> object:
    owed: Counter[str] = Counter()
    for invoice in desk.where("invoices", status="overdue"):
        owed[invoice["currency"]] += invoice["amount"]
    return owed


def _scores(desk: Desk) -> object:
    return {
        agent["name"]: round(mean(row["score"] for row in desk.where("ratings", agent_id=agent["id"])), 1)
        for agent in desk.tables["agents"]
    }


TASKS = (
    Task(
        "Read one ticket's subject and status",
        {"getTicket": "id subject status"},
        {"name": "desk_getTicket", "arguments": {"id": 42}, "select": "[subject,status]"},
        'ticket = await call_tool("getTicket", {"id": 42})\nreturn [ticket["subject"], ticket["status"]]',
        lambda desk: [desk.one("tickets", id=42)[key] for key in ("subject", "status")],
    ),
    Task(
        "Count the urgent open tickets",
        {"listTickets": "status open priority urgent total"},
        {
            "name": "desk_listTickets",
            "arguments": {"status": "open", "priority": "urgent"},
            "select": "total",
        },
        'return (await call_tool("listTickets", {"status": "open", "priority": "urgent"}))["total"]',
        lambda desk: len(desk.where("tickets", status="open", priority="urgent")),
    ),
    Task(
        "Name the three customers with most open tickets",
        {"listTickets": "status open organization_id", "listOrganizations": "id name"},
        _script("""
counts = Counter(t["organization_id"] for t in call_all("desk_listTickets", {"status": "open"}))
names = {o["id"]: o["name"] for o in call_all("desk_listOrganizations")}
{names[number]: count for number, count in counts.most_common(3)}"""),
        "from collections import Counter"
        + _tickets_loop('"status": "open"')
        + _cursor_loop("listOrganizations", "firms")
        + """
counts = Counter(t["organization_id"] for t in tickets)
names = {o["id"]: o["name"] for o in firms}
return {names[number]: count for number, count in counts.most_common(3)}""",
        _busiest,
    ),
    Task(
        "Close 20 solved tickets that are old",
        {"listTickets": "status solved id updated_at", "updateTicket": "id status closed"},
        _script("""
stale = [t for t in call_all("desk_listTickets", {"status": "solved"}) if t["updated_at"] < "2025-05"]
len(call_each("desk_updateTicket", [{"id": t["id"], "body": {"status": "closed"}} for t in stale]))"""),
        _tickets_loop('"status": "solved"')
        + """
stale = [t for t in tickets if t["updated_at"] < "2025-05"]
for t in stale:
    await call_tool("updateTicket", {"id": t["id"], "status": "closed"})
return len(stale)""",
        _close_stale,
    ),
    Task(
        "Hand one agent's open tickets to another",
        {"listAgents": "id name", "listTickets": "status assignee_id id", "updateTicket": "id assignee_id"},
        _script("""
ids = {a["name"]: a["id"] for a in call("desk_listAgents")["data"]}
tickets = call_all("desk_listTickets", {"status": "open", "assignee_id": ids["Bruno"]})
changes = [{"id": t["id"], "body": {"assignee_id": ids["Hana"]}} for t in tickets]
len(call_each("desk_updateTicket", changes))"""),
        'ids = {a["name"]: a["id"] for a in (await call_tool("listAgents", {}))["data"]}'
        + _tickets_loop('"status": "open", "assignee_id": ids["Bruno"]')
        + """
for t in tickets:
    await call_tool("updateTicket", {"id": t["id"], "assignee_id": ids["Hana"]})
return len(tickets)""",
        _hand_over,
    ),
    Task(
        "Read the last comment of a long thread",
        {"listComments": "ticket_id body"},
        _script('[call_all("desk_listComments", {"ticket_id": 7})[-1]["body"]]'),
        """
total = (await call_tool("listComments", {"ticket_id": 7, "limit": 1}))["total"]
return [(await call_tool("listComments", {"ticket_id": 7, "offset": total - 1}))["data"][0]["body"]]""",
        lambda desk: [desk.where("comments", ticket_id=7)[-1]["body"]],
    ),
    Task(
        "Open a ticket for a customer, with a private note",
        {
            "listOrganizations": "name id",
            "createTicket": "subject organization_id id",
            "addComment": "ticket_id body public",
        },
        _script("""
firm = call("desk_listOrganizations", {"name": "Oak Labs"})["data"][0]
ticket = call("desk_createTicket", {"body": {"subject": "Renewal call", "organization_id": firm["id"]}})
call("desk_addComment", {"ticket_id": ticket["id"], "body": {"body": "Ask about seats.", "public": False}})
ticket["id"]"""),
        """
firm = (await call_tool("listOrganizations", {"name": "Oak Labs"}))["data"][0]
ticket = await call_tool("createTicket", {"subject": "Renewal call", "organization_id": firm["id"]})
await call_tool("addComment", {"ticket_id": ticket["id"], "body": "Ask about seats.", "public": False})
return ticket["id"]""",
        _open_with_note,
    ),
    Task(
        "Correct a phone number in an article",
        {"getArticle": "id body", "updateArticle": "id body"},
        _script("""
body = call("desk_getArticle", {"id": 3})["body"].replace("555-0100", "555-0199")
"555-0199" in call("desk_updateArticle", {"id": 3, "body": {"body": body}})["body"]"""),
        """
body = (await call_tool("getArticle", {"id": 3}))["body"].replace("555-0100", "555-0199")
return "555-0199" in (await call_tool("updateArticle", {"id": 3, "body": body}))["body"]""",
        _correct_article,
    ),
    Task(
        "Total the overdue invoices by currency",
        {"listInvoices": "status overdue amount currency"},
        _script("""
owed = {}
for invoice in call_all("desk_listInvoices", {"status": "overdue"}):
    owed[invoice["currency"]] = owed.get(invoice["currency"], 0) + invoice["amount"]
owed"""),
        """
owed, query = {}, {"status": "overdue", "limit": 100}
while True:
    reply = await call_tool("listInvoices", query)
    for invoice in reply["data"]:
        owed[invoice["currency"]] = owed.get(invoice["currency"], 0) + invoice["amount"]
    if not reply["has_more"]:
        return owed
    query["starting_after"] = reply["data"][-1]["id"]""",
        _overdue,
    ),
    Task(
        "Average each agent's ratings",
        {"listRatings": "agent_id score", "listAgents": "id name"},
        _script("""
scores = defaultdict(list)
for rating in call_all("desk_listRatings"):
    scores[rating["agent_id"]].append(rating["score"])
agents = call("desk_listAgents")["data"]
{a["name"]: round(sum(scores[a["id"]]) / len(scores[a["id"]]), 1) for a in agents}"""),
        _cursor_loop("listRatings", "ratings")
        + """
scores = {}
for rating in ratings:
    scores.setdefault(rating["agent_id"], []).append(rating["score"])
agents = (await call_tool("listAgents", {}))["data"]
return {a["name"]: round(sum(scores[a["id"]]) / len(scores[a["id"]]), 1) for a in agents}""",
        _scores,
    ),
)
