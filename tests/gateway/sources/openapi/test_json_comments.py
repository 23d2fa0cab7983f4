import pytest

from support.documents import write


@pytest.mark.parametrize(
    "text",
    [
        '// Generated\n{"openapi": "3.1.0"}',
        '/* Two\nlines */ // and more\n{"openapi": "3.1.0"}',
        '{\n  // Old\n  "openapi": "3.1.0"}',
        '{"openapi": "3.1.0", /* old */ "paths": {}}',
        '{"openapi": "3.1.0" // old\n}',
        '{"openapi": /* old */ "3.1.0"}',
        '{"tags": [1, # old\n 2]}',
        '{"openapi": "3.1.0"}\n// The end',
    ],
)
async def test_a_comment_in_a_json_document_is_named(started, tmp_path, text):
    write(tmp_path / "api.json", text)
    gateway = await started({"shop": {"openapi": str(tmp_path / "api.json")}})
    assert "JSON allows no comments" in gateway.runtime.sources.states["shop"].error
