import pytest
from valkey import Valkey

from rushlight.catalogue.errors import ToolError
from rushlight.gateway.tools.files.signed_urls import SignedUrlFiles
from support.servers import valkey_server


@pytest.mark.slow
@pytest.mark.external
async def test_a_used_upload_url_stays_used_when_the_store_comes_back_with_older_data(started, tmp_path):
    async def replica():
        snapshot = (await started({}, store={"url": server.url}, cursors={"keys": ["k" * 40]})).snapshot
        return SignedUrlFiles(snapshot.store, snapshot.sealer, snapshot.limits, "http://127.0.0.1/mcp")

    async def new_token():
        return (await files.explain_upload("ana", None, None))["url"].rpartition("/")[2]

    with valkey_server(tmp_path) as server, Valkey.from_url(server.url) as valkey:
        files = await replica()
        token = await new_token()
        valkey.save()
        assert (await files.claim_upload(token))[0] == "ana"
        server.kill()

    with valkey_server(tmp_path, port=server.port):
        files = await replica()
        assert (await files.claim_upload(await new_token()))[0] == "ana"
        with pytest.raises(ToolError) as refused:
            await files.claim_upload(token)

    assert refused.value.code == "invalid_cursor"
