"""The two ways of reading a whole list."""


async def call_all(client, name="depot_list", arguments=None):
    return await client.call("script", {"code": f"call_all({name!r}, {arguments or {}!r})"})


async def followed(client, name="depot_list", arguments=None, select=None):
    """Each reply, from the first to the one that has no `next_page`."""
    given = {"name": name, "arguments": arguments or {}} | ({"select": select} if select else {})
    replies = [await client.tool("call_tool", given)]
    while step := replies[-1].note.get("next_page"):
        assert len(replies) < 30
        replies.append(await client.tool(step["tool"], step["arguments"]))
    assert not any(reply.failed for reply in replies), replies[-1].texts
    return replies
