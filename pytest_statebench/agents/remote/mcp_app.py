"""The tools of whichever episode a request is for, in MCP. Only the first request imports this module."""

import json
from typing import Any

from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from mcp.server.transport_security import TransportSecuritySettings

from pytest_statebench.agents.remote.desk import Desk
from pytest_statebench.records.transcript import is_error

Context = ServerRequestContext[Any, Any]


def session_manager() -> StreamableHTTPSessionManager:
    return StreamableHTTPSessionManager(
        Server("statebench", on_list_tools=_list_tools, on_call_tool=_call_tool),
        json_response=True,
        stateless=True,
        # A container has its own name for this machine. It is the ticket in the path that keeps others out.
        security_settings=TransportSecuritySettings(validate_host=False),
    )


async def _list_tools(context: Context, params: object) -> types.ListToolsResult:
    return types.ListToolsResult(
        tools=[
            types.Tool(
                name=tool["name"], description=tool.get("description"), input_schema=tool["parameters"]
            )
            for tool in _desk(context).tools
        ]
    )


async def _call_tool(context: Context, params: types.CallToolRequestParams) -> types.CallToolResult:
    result = await _desk(context).call(params.name, params.arguments or {})
    text = json.dumps(result, ensure_ascii=False, default=str).encode(errors="backslashreplace").decode()
    return types.CallToolResult(content=[types.TextContent(text=text)], is_error=is_error(result))


def _desk(context: Context) -> Desk:
    assert context.request
    desk: Desk = context.request.scope["desk"]
    return desk
