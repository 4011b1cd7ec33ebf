"""The openai SDK, connected to the gateway with no socket. Slow to import, so only an arm that uses it does."""

import httpx
import httpx2
from openai import AsyncOpenAI


class _Bridge(httpx2.AsyncBaseTransport):
    """The SDK is built on httpx2, and a desk's client on httpx."""

    def __init__(self, http: httpx.AsyncClient) -> None:
        self._http = http

    async def handle_async_request(self, request: httpx2.Request) -> httpx2.Response:
        content = await request.aread()
        response = await self._http.request(
            request.method, str(request.url), headers=request.headers.raw, content=content
        )
        return httpx2.Response(response.status_code, headers=response.headers.raw, content=response.content)


def openai_client(http: httpx.AsyncClient, base_url: str, key: str) -> AsyncOpenAI:
    bridged = httpx2.AsyncClient(transport=_Bridge(http), trust_env=False)
    return AsyncOpenAI(base_url=base_url, api_key=key, http_client=bridged, max_retries=0, timeout=None)
