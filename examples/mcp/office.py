"""A running sandbox's tools as an MCP server, for a real agent: python office.py SANDBOX_URL"""

import asyncio
import sys

import httpx
from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server


async def main(url):
    async with httpx.AsyncClient(base_url=url, trust_env=False, timeout=60) as sandbox:

        async def list_tools(context, params):
            tools = [
                types.Tool(
                    name=t["name"], description=t["description"], input_schema=t["parameters"]
                )
                for t in (await sandbox.get("/tools")).json()
            ]
            return types.ListToolsResult(tools=tools)

        async def call_tool(context, params):
            reply = await sandbox.post(f"/tools/{params.name}", json=params.arguments or {})
            content = [types.TextContent(text=reply.text)]
            return types.CallToolResult(content=content, is_error=reply.is_error)

        server = Server("office", on_list_tools=list_tools, on_call_tool=call_tool)
        async with stdio_server() as streams:
            await server.run(*streams, server.create_initialization_options())


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
