"""The help desk's seeded records, about as wide as a real product's, and the writes that change them."""

import random

from benchmarks.documents import Json

_SITE = "https://help.example.com"
_PEOPLE = "Amara Bruno Chen Dalia Emeka Freya Goran Hana Idris Jolene Kiran Lucia"
_FIRMS = "Alder Birch Cedar Elm Fir Hazel Larch Maple Oak Rowan Spruce Willow Yew"
_TRADES = "Freight Foods Labs Media Motors Optics Paper Textiles Travel Works"
_FAULTS = ("Cannot sign in", "Export never finishes", "Charged twice", "Webhook is late", "Report is empty")
_PROSE = (
    "This began after last week's update, and it happens to everyone in our office.",
    "We have cleared the cache and tried another browser, with the same result.",
    "The request id and a screenshot are attached.",
    "It holds up our month-end close, so an estimate would help.",
    "Our administrator has checked the permissions twice.",
    "A smaller account on the same plan does not have the problem.",
)


class Desk:
    """Two desks start alike, so one can show what a task should have done to the other."""

    def __init__(self) -> None:
        self._chance = random.Random(0)
        firms = [f"{firm} {trade}" for firm in _FIRMS.split() for trade in _TRADES.split()]
        self.tables: dict[str, list[Json]] = {}
        self._fill("agents", [self._agent(name) for name in _PEOPLE.split()])
        self._fill("organizations", [self._organization(name) for name in firms])
        self._fill("tickets", [self._ticket() for _ in range(460)])
        self._fill("comments", [self._comment(7 if n % 2 else n) for n in range(1, 261)])
        self._fill("articles", [self._article(fault) for fault in _FAULTS])
        self._fill("invoices", [self._invoice() for _ in range(340)])
        self._fill("ratings", [self._rating() for _ in range(280)])

    def where(self, table: str, **wanted: object) -> list[Json]:
        """Values are compared as text, which is how a query string has them."""
        return [row for row in self.tables[table] if all(str(row[k]) == str(v) for k, v in wanted.items())]

    def one(self, table: str, **wanted: object) -> Json:
        (row,) = self.where(table, **wanted)
        return row

    def add(self, table: str, **fields: object) -> Json:
        rows = self.tables[table]
        rows.append(rows[0] | fields | {"id": len(rows) + 1})
        return rows[-1]

    def change(self, table: str, number: object, **fields: object) -> Json:
        """`revision` gives away a write that was done twice."""
        row = self.one(table, id=number)
        row.update(fields, revision=row["revision"] + 1)
        return row

    def _fill(self, table: str, rows: list[Json]) -> None:
        self.tables[table] = [
            {"id": number, "created_at": self._time(2024), "updated_at": self._time(2025)}
            | row
            | {
                "revision": 1,
                "external_id": f"{self._chance.getrandbits(128):032x}",
                "url": f"{_SITE}/api/{table}/{number}",
                "html_url": f"{_SITE}/desk/{table}/{number}",
            }
            for number, row in enumerate(rows, 1)
        ]

    def _time(self, year: int) -> str:
        month, day, hour = (self._chance.randint(1, most) for most in (12, 28, 23))
        return f"{year}-{month:02}-{day:02}T{hour:02}:00:00Z"

    def _prose(self) -> str:
        return " ".join(self._chance.sample(_PROSE, 4))

    def _person(self, name: str = "") -> Json:
        name = name or self._chance.choice(_PEOPLE.split())
        return {
            "name": name,
            "email": f"{name.lower()}@example.com",
            "locale": "en-GB",
            "time_zone": "Europe/London",
            "avatar_url": f"{_SITE}/avatars/{name.lower()}.png",
            "verified": True,
        }

    def _agent(self, name: str) -> Json:
        return self._person(name) | {"role": "agent", "signature": f"{name}, Customer Support"}

    def _organization(self, name: str) -> Json:
        return {
            "name": name,
            "plan": self._chance.choice(["free", "team", "enterprise"]),
            "domains": [f"{name.lower().replace(' ', '-')}.example"],
            "notes": self._prose(),
            "shared_tickets": False,
        }

    def _ticket(self) -> Json:
        pick = self._chance.choice
        return {
            "subject": pick(_FAULTS),
            "description": self._prose(),
            "status": pick(["open", "open", "open", "pending", "solved", "closed"]),
            "priority": pick(["low", "normal", "normal", "high", "urgent"]),
            "assignee_id": self._chance.randint(1, 12),
            "organization_id": int(self._chance.triangular(1, 130, 1)),
            "requester": self._person(),
            "tags": self._chance.sample(["billing", "login", "export", "api", "vip"], 2),
            "channel": pick(["email", "chat", "web"]),
            "due_at": self._time(2026),
            "followers": [self._person(), self._person()],
            "custom_fields": [{"key": key, "value": "unknown"} for key in ("browser", "region", "version")],
            "sla": {"policy": "Business hours", "first_reply_minutes": 240, "breached": False},
            "is_public": True,
            "has_incidents": False,
            "allow_attachments": True,
        }

    def _comment(self, ticket: int) -> Json:
        return {"ticket_id": ticket, "body": self._prose(), "author": self._person(), "public": True}

    def _article(self, fault: str) -> Json:
        body = "\n\n".join([*(self._prose() for _ in range(8)), "Still stuck? Call 555-0100."])
        return {"title": fault, "body": body, "author": self._person(), "draft": False, "locale": "en-GB"}

    def _invoice(self) -> Json:
        seats = self._chance.randint(1, 90)
        return {
            "status": self._chance.choice(["paid", "overdue"]),
            "amount": seats * 1900,
            "currency": self._chance.choice(["EUR", "GBP", "USD"]),
            "organization_id": self._chance.randint(1, 130),
            "contact": self._person(),
            "lines": [{"description": "Seats, monthly", "quantity": seats, "unit_amount": 1900}],
            "due_at": self._time(2025),
        }

    def _rating(self) -> Json:
        return {
            "score": self._chance.randint(1, 5),
            "agent_id": self._chance.randint(1, 12),
            "ticket_id": self._chance.randint(1, 460),
            "comment": self._prose(),
            "requester": self._person(),
        }
