import pytest

from rushlight.catalogue.catalogue import Catalogue
from rushlight.catalogue.operation import Entry
from rushlight.catalogue.search.near_names import NearNames
from rushlight.catalogue.source_index import build_source_index
from rushlight.catalogue.view import View


def catalogue_of(**sources):
    return Catalogue(
        build_source_index(source, [Entry(own_name=name, origin=name) for name in names])
        for source, names in sources.items()
    )


SHOPS = catalogue_of(shop=["orderListOrders", "getRefund", "pay"], stall=["pay", "sweep"])


@pytest.mark.parametrize(
    ("name", "nearest"),
    [
        ("shop_getRefnud", ["shop_getRefund"]),
        ("getRefund", ["shop_getRefund"]),
        ("SHOP_get_refund", ["shop_getRefund"]),
        ("store_getRefund", ["shop_getRefund"]),
        ("shop_refundGet", ["shop_getRefund"]),
        ("list_orders", ["shop_orderListOrders"]),
        ("stall_pays", ["stall_pay", "shop_pay"]),
        *((name, []) for name in ("shop_nothing", "shop_", "", "_", "\ud800é\0", "x" * 100_000)),
    ],
    ids=lambda value: ascii(value)[:30],
)
async def test_a_slip_or_a_guess_leads_to_the_name(name, nearest):
    assert await NearNames(SHOPS).nearest(name, View(SHOPS)) == nearest


async def test_an_empty_catalogue_suggests_nothing():
    empty = Catalogue()

    assert await NearNames(empty).nearest("shop_pay", View(empty)) == []


async def test_a_hook_is_asked_about_few_operations_and_hidden_ones_displace_nothing():
    catalogue = catalogue_of(shop=[f"getOrder{n}" for n in range(5_000)])
    asked = []

    async def admits(operation):
        asked.append(operation.name)
        return operation.name != "shop_getOrder4321"

    absent = catalogue_of(shop=[f"getOrder{n}" for n in range(5_000) if n != 4321])
    nearest = await NearNames(catalogue).nearest("shop_getOrder4321", View(catalogue, admits=admits))

    assert len(nearest) == 3 and len(asked) < 50
    assert nearest == await NearNames(absent).nearest("shop_getOrder4321", View(absent))
