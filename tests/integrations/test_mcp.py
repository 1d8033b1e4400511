import asyncio

from mcp import Client, StdioServerParameters

from tests.clients import user


def test_the_tools_are_bound_to_one_key_and_user(hub, remote):
    bobs = remote.remember("I keep wasps", "bob")
    remote.append("bobs", user("Private"), user_id="bob")
    remote.append("anns", user("Hello"))

    def connect(key):
        command, *arguments = [*hub.program, "mcp", "--user-id", "ann"]
        return Client(
            StdioServerParameters(
                command=command,
                args=arguments,
                env=hub.environment | {"MEMORYHUB_API_KEY": key},
            )
        )

    async def use():
        async with connect(remote.key) as client:

            async def call(name, **arguments):
                result = await client.call_tool(name, arguments)
                return (
                    result.content[0].text
                    if result.is_error
                    else result.structured_content
                )

            assert {tool.name for tool in (await client.list_tools()).tools} == {
                "remember",
                "recall",
                "forget",
                "history",
            }
            await call("remember", content="I keep bees")
            assert remote.facts() == ["I keep bees"]
            assert [
                hit["content"]
                for hit in (await call("recall", query="bees or wasps"))["results"]
            ] == ["I keep bees"]
            assert [
                message["content"] for message in (await call("history"))["messages"]
            ] == ["Hello"]
            assert await call("history", session_id="bobs") == {"messages": []}
            assert "no such memory" in await call("forget", memory=bobs["id"])
            assert "never kept" in await call(
                "remember", content="My password is hunter2"
            )
            await call("forget", memory="bees")
        async with connect(hub.new_key("read")) as client:
            assert (await client.call_tool("remember", {"content": "x"})).is_error

    asyncio.run(use())
    assert (remote.facts(), remote.facts("bob")) == ([], ["I keep wasps"])
