from uuid import uuid4

import pytest
from servers import Server

from ebbstore import Client


@pytest.fixture(scope="session")
def server():
    with Server() as running:
        yield running


@pytest.fixture
async def client(server):
    async with Client(server.address) as connected:
        yield connected


@pytest.fixture
def name():
    """Of a store that no other test uses."""
    return f"s{uuid4().hex}"
