"""What `unknown_tool` suggests."""

import pytest

from rushlight.gateway import Registry


def shop(*names):
    registry = Registry()
    for name in names:
        registry.add(name, {"type": "object"}, lambda given: given)
    return {"shop": registry}


async def answers(client, name):
    script = {"code": f"call({name!r}, {{}})"}
    replies = await client.call(name, {}), await client.details(name), await client.call("script", script)
    return [reply.texts for reply in replies]


async def test_calls_details_and_scripts_suggest_the_nearest_name(started):
    client = (await started(shop("listOrders", "pay"))).client()

    for texts in await answers(client, "list_orders"):
        assert "Nearest: shop_listOrders." in texts[0]
    assert "Nearest" not in (await client.call("shop_nothing", {})).texts[0]


@pytest.mark.parametrize(
    "access",
    [
        {"hook": lambda caller, operation, arguments: operation.name != "shop_listOrders"},
        {"policy": {"default": "allow", "rules": [{"effect": "deny", "operations": "*_listOrders"}]}},
    ],
)
async def test_a_hidden_name_gets_the_suggestions_of_an_absent_one(started, access):
    hiding = (await started(shop("listOrders", "listOldOrders"), **access)).client()
    lacking = (await started(shop("listOldOrders"), **access)).client()

    for name in ("shop_listOrders", "shop_listOrder"):
        hidden = await answers(hiding, name)
        assert hidden == await answers(lacking, name)
        assert "Nearest: shop_listOldOrders." in hidden[0][0]
