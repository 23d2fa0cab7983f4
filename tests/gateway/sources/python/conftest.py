import pytest

from rushlight.gateway import Registry


@pytest.fixture
def offer(started):
    """`client = await offer(function, …)`: each is the operation `app_<its name>`."""

    async def offer(*functions, **settings):
        registry = Registry()
        for function in functions:
            registry.operation(function)
        return (await started({"app": registry}, **settings)).client()

    return offer
