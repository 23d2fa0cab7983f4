"""What models really type, through the three tools. Each case holds for both rankers."""

import pytest

from rushlight.gateway import Registry
from support.documents import document, write
from support.model import indexed

DONE = {"responses": {"200": {"description": "Done"}}}
FARM = {
    "GET /barns": ("listBarns", "List barns"),
    "POST /barns": ("createBarn", "Create a barn"),
    "GET /barns/{barn}": ("getBarn", "Get a barn"),
    "DELETE /barns/{barn}": ("deleteBarn", "Delete a barn"),
    "GET /barns/nearest": ("findClosest", "Find the closest building"),
    "POST /barns/{barn}/inspections": ("createBarnInspection", "Create an inspection for a barn"),
    "GET /barns/{barn}/stalls/{stall}": ("stalls.show", "Show a stall"),
    "POST /tractors/{id}/refuel": ("refuelTractor", "Refuel a tractor"),
    "GET /cafe/menu": ("menu", "Crème brûlée du café"),
    "GET /rice": ("rice", "查询稻田的产量"),
    "POST /irrigation": ("op17", "Start irrigation"),
    "GET /vaccinations": ("listVaccinations", "List livestock vaccinations"),
    "GET /barns/delta()": ("op18", "Track changes"),
    "GET /fields/{f}/rows/{r}/beds/{b}/plants/{p}/leaves/{l}": ("op19", "Examine foliage"),
    "GET /v1/silos": ("silosOld", "List silos"),
    "GET /v2/silos": ("silosNew", "List silos"),
}


def farm(path):
    paths = {}
    for origin, (name, summary) in FARM.items():
        method, route = origin.split()
        paths.setdefault(route, {})[method.lower()] = {"operationId": name, "summary": summary} | DONE
    return {"openapi": str(write(path, document(paths))), "base_url": "http://127.0.0.1:9"}


@pytest.fixture(params=["keywords", "hybrid"])
def ranked(request, started, tmp_path):
    async def start(**options):
        sources = {
            "farm": farm(tmp_path / "farm.json") | {"overrides": {"op17": {"aliases": ["make it rain"]}}},
            "old-mill": farm(tmp_path / "mill.json") | {"include": ["*Barn"]},
        }
        if request.param == "keywords":
            return (await started(sources, **options)).client()
        return (await indexed(started, sources, **options)).client()

    return start


FIRST = {
    "farm_getBarn": "farm_getBarn",
    "`old-mill_getBarn`": "old-mill_getBarn",
    "FARM.GETBARN": "farm_getBarn",
    "old mill delete barn": "old-mill_deleteBarn",
    "refuel_tractor": "farm_refuelTractor",
    "farm_createBarnInspecton": "farm_createBarnInspection",
    "POST /irrigation": "farm_op17",
    "get /barns/nearest": "farm_findClosest",
    "GET /barns/:id/stalls/:n": "farm_stalls_show",
    "GET https://farm.example/api/barns/12/stalls/west?full=1": "farm_stalls_show",
    "`GET /barns/delta()`": "farm_op18",
    "(GET /barns/delta())": "farm_op18",
    "GET /fields/7/rows/8/beds/9/plants/basil/leaves/2": "farm_op19",
    "GET barns/12/stalls/west": "farm_stalls_show",
    "old-mill GET /barns/nearest": "old-mill_getBarn",
    "farm GET /barns/12": "farm_getBarn",
    "farm create a barn": "farm_createBarn",
    "get rid of a barn at the old mill": "old-mill_deleteBarn",
    "barns": "farm_listBarns",
    "vacinations": "farm_listVaccinations",
    "irrigatoin": "farm_op17",
    "creme brulee": "farm_menu",
    "稻田产量": "farm_rice",
    "refuel tractor 8812 for ana@farm.example": "farm_refuelTractor",
    "make it rain": "farm_op17",
}


async def test_the_operation_that_is_meant_comes_first(ranked):
    client = await ranked()

    firsts = {query: (await client.search(query)).json["tools"][0]["name"] for query in FIRST}

    assert firsts == FIRST


async def test_a_weak_match_has_a_hint_and_a_good_one_has_none(ranked):
    client = await ranked()

    weak = (await client.search("rehearse violin concerto orchestra tonight start")).json

    assert weak["tools"] and "Weak match" in weak["hint"]
    assert "hint" not in (await client.search("refuel a tractor")).json


async def test_hits_that_share_a_summary_show_their_origin(ranked):
    hits = (await (await ranked()).search("list silos", 2)).json["tools"]

    assert {hit["origin"] for hit in hits} == {"GET /v1/silos", "GET /v2/silos"}


@pytest.mark.parametrize("query", ["vacinations", "farm_listVaccinations", "GET /vaccinations", "livestock"])
async def test_nothing_echoes_a_hidden_operation(ranked, query):
    client = await ranked(hook=lambda caller, operation, arguments: "Vacc" not in operation.name)

    text = (await client.search(query, 20)).texts[0].lower()

    assert "vaccin" not in text and "livestock" not in text


@pytest.mark.parametrize("query", ["/", "GET /", "//", "\ud800", "a_", "()", "the", "/" + "a/" * 120, "'s"])
async def test_odd_queries_get_a_page(ranked, query):
    assert "tools" in (await (await ranked()).search(query)).json


async def test_meaning_finds_what_shares_no_word(started, tmp_path):
    client = (await indexed(started, {"farm": farm(tmp_path / "farm.json")})).client()

    assert (await client.search("water the crops")).json["tools"][0]["name"] == "farm_op17"


async def test_a_source_named_for_its_subject_keeps_that_word(started):
    orders, notes = Registry(), Registry()
    for name in ("list_orders", "cancel_order"):
        orders.add(name, {"type": "object"}, lambda given: given, description=name.replace("_", " "))
    notes.add("list", {"type": "object"}, lambda given: given, description="List")

    client = (await indexed(started, {"orders": orders, "notes": notes})).client()

    assert (await client.search("list orders")).json["tools"][0]["name"] == "orders_list_orders"


async def test_a_name_that_a_hook_hides_is_read_like_one_that_does_not_exist(started, tmp_path):
    names = {"getCowName": "Hidden", "getCowsname": "Look up", "nameOfCow": "Get cow name"}
    paths = {f"/{n}": {"get": {"operationId": n, "summary": s} | DONE} for n, s in names.items()}
    herd = {"openapi": str(write(tmp_path / "herd.json", document(paths))), "base_url": "http://127.0.0.1:9"}
    hiding = await started({"herd": herd}, hook=lambda caller, operation, _: operation.summary != "Hidden")
    lacking = await started({"herd": herd | {"exclude": ["getCowName"]}})

    replies = [(await gateway.client().search("herd_getCowName")).json for gateway in (hiding, lacking)]

    assert replies[0] == replies[1]
    assert replies[0]["tools"][0]["name"] == "herd_getCowsname"
