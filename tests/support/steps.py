"""The requests that an agent makes of a model client."""

APIS = ("responses", "responses-stateless", "chat")
TOOL = {
    "type": "function",
    "name": "get_order",
    "description": "Look up an order.",
    "parameters": {"type": "object", "properties": {"id": {"type": "string"}}, "required": ["id"]},
}
HELLO = [{"role": "user", "content": "Hello"}]


def step(client, items=HELLO, **options):
    return client.complete_with_tools(instructions="Help.", input=items, tools=[TOOL], **options)


def outputs(response):
    calls = [item for item in response.output if item.type == "function_call"]
    return [{"type": "function_call_output", "call_id": call.call_id, "output": "shipped"} for call in calls]


def follow_up(client, response):
    return step(client, outputs(response), previous_response_id=response.id)
