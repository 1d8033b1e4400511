"""Doors for other programs: Python in process or over HTTP, MCP, the Agents SDK.

`import memoryhub` must not set Django up. So the public classes (`agent`, `memory` and
`vector_memory`) import `operations` only inside a call, once `runtime` has done that.
The two sides exchange the plain data of `values`.
"""
