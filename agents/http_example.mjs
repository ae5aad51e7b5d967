// An HTTP agent for any OpenAI-compatible model. It needs Node 18 or later, and no package:
//
//     CHAT_BASE_URL=http://localhost:8000/v1 CHAT_MODEL=my-model CHAT_API_KEY=... node http_example.mjs
//     statebench run --domain travel --agent http://127.0.0.1:8080
//
// It keeps no state, since every step brings the whole conversation.

import { createServer } from "node:http";
import { json } from "node:stream/consumers";

const { CHAT_BASE_URL, CHAT_MODEL, CHAT_API_KEY, PORT = 8080 } = process.env;
if (!CHAT_BASE_URL || !CHAT_MODEL) throw new Error("set CHAT_BASE_URL and CHAT_MODEL");

// What is not the agent's fault must not be answered with 500, or it would count as a fail.
class Outage extends Error {}

// An assistant item holds its calls with their results, so the `tool` items add nothing.
function* messages(conversation) {
  for (const [position, item] of conversation.entries()) {
    for (const [number, call] of (item.tool_calls ?? []).entries()) {
      const id = `call_${position}_${number}`;
      const wanted = { name: call.name, arguments: JSON.stringify(call.arguments) };
      yield { role: "assistant", tool_calls: [{ id, type: "function", function: wanted }] };
      yield { role: "tool", tool_call_id: id, content: JSON.stringify(call.result) };
    }
    if (item.role !== "tool" && item.content) yield { role: item.role, content: item.content };
  }
}

async function complete(request) {
  let response, body;
  try {
    response = await fetch(`${CHAT_BASE_URL}/chat/completions`, {
      method: "POST",
      headers: { "Content-Type": "application/json", Authorization: `Bearer ${CHAT_API_KEY}` },
      body: JSON.stringify(request),
    });
    body = await response.text();
  } catch (error) {
    throw new Outage(`the model cannot be reached: ${error.cause?.code ?? error.message}`);
  }
  if (response.status === 400) throw new Error(`the model refused the request: ${body}`);
  if (!response.ok) throw new Outage(`the model answered ${response.status}`);
  return JSON.parse(body);
}

async function step({ system_prompt, conversation, tools }) {
  const { model, choices, usage } = await complete({
    model: CHAT_MODEL,
    messages: [{ role: "system", content: system_prompt }, ...messages(conversation)],
    tools: tools.map(({ type, ...rest }) => ({ type, function: rest })),
  });
  const { content, tool_calls } = choices[0].message;
  return {
    text: content ?? "",
    tool_calls: tool_calls?.map(({ function: f }) => ({ name: f.name, arguments: JSON.parse(f.arguments) })),
    usage: {
      model,
      input_tokens: usage?.prompt_tokens,
      cached_input_tokens: usage?.prompt_tokens_details?.cached_tokens,
      output_tokens: usage?.completion_tokens,
    },
  };
}

const server = createServer(async (request, response) => {
  try {
    const reply = JSON.stringify(await step(await json(request)));
    response.writeHead(200, { "Content-Type": "application/json" }).end(reply);
  } catch (error) {
    response.writeHead(error instanceof Outage ? 503 : 500).end(error.message);
  }
});
server.listen(PORT, "127.0.0.1", () => console.log(`http://127.0.0.1:${server.address().port}`));
