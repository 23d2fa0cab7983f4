"""A table of records in memory, and the five routes that any such table has."""

from itertools import count
from typing import Annotated, Any

from pydantic import Field, create_model
from starlette.exceptions import HTTPException

from rushlight.catalogue.operation import JsonObject
from rushlight.gateway.cli.demo.models import Model, Page
from rushlight.gateway.cli.demo.routes import Route


class Records:
    """Ids count from 1 and are never reused. `meaning` is a sentence that ends each route's description."""

    def __init__(self, model: type[Model], meaning: str, *first: Model) -> None:
        self._model, self._meaning, self._noun = model, meaning, model.__name__.lower()
        self._ids = count(1)
        self._rows: dict[int, JsonObject] = {}
        self.one: Any = create_model(f"Saved{model.__name__}", __base__=model, id=(int, ...))
        self.many: Any = list[self.one]  # type: ignore[name-defined]
        for record in first:
            self.add(record)

    def all(self) -> list[JsonObject]:
        return list(self._rows.values())

    def page(self, page: Page) -> list[JsonObject]:
        found = [row for row in self.all() if page.text.casefold() in str([*row.values()]).casefold()]
        return found[page.offset : page.offset + page.limit]

    def get(self, number: int) -> JsonObject:
        if number not in self._rows:
            raise HTTPException(404, f"There is no {self._noun} {number}.")
        return self._rows[number]

    def add(self, record: Model) -> JsonObject:
        number = next(self._ids)
        self._rows[number] = {"id": number, **record.model_dump()}
        return self._rows[number]

    def change(self, number: int, changes: Model) -> JsonObject:
        self.get(number).update(changes.model_dump(exclude_unset=True))
        return self.get(number)

    def remove(self, number: int) -> JsonObject:
        return self._rows.pop(self.get(number)["id"])

    def reads(self) -> list[Route]:
        noun, name = self._noun, self._model.__name__
        listing = f"List {noun}s. Oldest first, or search them by text. {self._meaning}"
        getting = f"Get one {noun}. Looks it up by its id. {self._meaning}"
        return [
            Route("GET", f"/{noun}s", f"list{name}s", listing, self.page, self.many, Page),
            Route("GET", f"/{noun}s/{{{noun}_id}}", f"get{name}", getting, self.get, self.one),
        ]

    def writes(self) -> list[Route]:
        noun, name = self._noun, self._model.__name__
        item = f"/{noun}s/{{{noun}_id}}"
        adding = f"Add a {noun}. Returns it with its new id. {self._meaning}"
        changing = f"Update a {noun}. Changes only the fields that are sent. {self._meaning}"
        removing = f"Delete a {noun}. Removes it for good, and returns it. {self._meaning}"
        return [
            Route("POST", f"/{noun}s", f"create{name}", adding, self.add, self.one, self._model),
            Route("PATCH", item, f"update{name}", changing, self.change, self.one, _partial(self._model)),
            Route("DELETE", item, f"delete{name}", removing, self.remove, self.one),
        ]


def _partial(model: type[Model]) -> type[Model]:
    # A factory, unlike a default, stays out of the schema.
    fields: dict[str, Any] = {
        name: Annotated[
            field.rebuild_annotation(), Field(default_factory=lambda: None, description=field.description)
        ]
        for name, field in model.model_fields.items()
    }
    return create_model(f"{model.__name__}Changes", __base__=Model, **fields)
