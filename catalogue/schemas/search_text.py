"""What search can learn from a schema of arguments."""

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.schemas.structure import facets, mapping
from rushlight.catalogue.text import plain


def parameter_text(schema: JsonObject) -> tuple[tuple[str, ...], tuple[str, ...]]:
    """An entry's `parameter_words` and `parameter_notes`."""
    words: list[str] = []
    notes: list[str] = []
    for part in facets(schema, schema):
        for name, field in mapping(part.get("properties")).items():
            words.append(name)
            for facet in facets(schema, field):
                for holder in (facet, mapping(facet.get("items"))):
                    if isinstance(values := holder.get("enum"), list):
                        words += (value for value in values if isinstance(value, str))
                if isinstance(note := facet.get("description"), str):
                    notes.append(plain(note))
    return tuple(words), tuple(notes)
