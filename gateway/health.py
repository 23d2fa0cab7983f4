"""How the sources stand, for the operator."""

from collections.abc import Iterator

from rushlight.catalogue.operation import JsonObject
from rushlight.catalogue.ranking import HYBRID
from rushlight.gateway.fleet import Member
from rushlight.gateway.gateway import Gateway
from rushlight.gateway.secrets import mask


async def report(gateway: Gateway) -> JsonObject:
    fleet = gateway.fleet
    sources = [_of_member(member, gateway.warden.held.get(name)) for name, member in fleet.members.items()]
    sources += [
        _entry(name, "failed", [why], gateway.settings.sources[name].owner)
        for name, why in fleet.broken_tables.items()
    ]
    return {
        "operations": len(gateway.edition.catalogue),
        "sources": sorted(sources, key=lambda source: source["name"]),
        "ranker": gateway.edition.rankers[0].kind,
        "ranking": ranking(gateway),
        "warnings": list(_warnings(gateway)),
    }


def ranking(gateway: Gateway) -> str:
    """Which ranker is live, and why."""
    model = gateway.settings.search.model
    if gateway.edition.rankers[0].kind == HYBRID:
        return f"keywords and meaning ({model})"
    if model is None:
        return 'keywords only, as the model is "none"'
    problem = gateway.meaning.problem or "the vectors are not built yet (serving or index does that)"
    return f"keywords only: {problem}"


def _entry(name: str, status: str, problems: list[str], owner: str) -> JsonObject:
    problems = list(map(mask, problems))
    return {
        "name": name,
        "status": status,
        "owner": owner,
        "operations": 0,
        "problems": problems,
        "skipped": [],
    }


def _of_member(member: Member, held: str | None) -> JsonObject:
    source = member.source
    if member.serving is None:
        return _entry(source.name, "failed", [member.error or "still loading"], source.settings.owner)
    listing = member.serving[1]
    problems = [problem for problem in (member.error, listing.warning, held) if problem]
    if not listing.section.operations:
        problems.append("it offers no operations")
    status = "warning" if problems or listing.skipped else "ok"
    return _entry(source.name, status, problems, source.settings.owner) | {
        "operations": len(listing.section.operations),
        "skipped": [{"origin": skip.origin, "reason": mask(skip.reason)} for skip in listing.skipped],
    }


def _warnings(gateway: Gateway) -> Iterator[str]:
    if not gateway.settings.sources:
        yield "the configuration names no sources"
    yield from gateway.warnings
    catalogue = gateway.edition.catalogue
    for table, settings in gateway.settings.sources.items():
        if not settings.overrides:
            continue
        sources = [
            name for name, member in gateway.fleet.members.items() if member.table == table and member.serving
        ]
        for name in settings.overrides if sources else ():
            if not catalogue.find(name) and not any(catalogue.find(f"{source}_{name}") for source in sources):
                yield f"sources.{table}.overrides.{name} names no operation"
