// The least of each model API that its agents accept. `reply` streams one tool call, or with none ends the turn.
// `isScripted` tells the requests of the conversation that a test scripts from the others, whose turn ends at once.

const TEXT = "Done.";
const data = (event) => `data: ${JSON.stringify(event)}\n\n`;
const named = (event) => `event: ${event.type}\n${data(event)}`;

// Agents also ask for titles and the like, and offer no tools then.
const offersTools = (body) => body.tools?.length > 0;

const anthropic = {
  path: /\/messages(\?|$)/,
  isScripted: offersTools,
  lastResult: (body) => body.messages.flatMap(({ content }) => content).findLast(({ type }) => type === "tool_result"),
  reply(id, call) {
    const usage = { input_tokens: 1, output_tokens: 1 };
    const [block, delta] = call
      ? [
          { type: "tool_use", id, name: call.name, input: {} },
          { type: "input_json_delta", partial_json: JSON.stringify(call.input) },
        ]
      : [
          { type: "text", text: "" },
          { type: "text_delta", text: TEXT },
        ];
    const message = { id: `msg_${id}`, type: "message", role: "assistant", model: "mock", content: [], usage };
    return [
      { type: "message_start", message },
      { type: "content_block_start", index: 0, content_block: block },
      { type: "content_block_delta", index: 0, delta },
      { type: "content_block_stop", index: 0 },
      { type: "message_delta", delta: { stop_reason: call ? "tool_use" : "end_turn" }, usage },
      { type: "message_stop" },
    ].map(named);
  },
};

function responseItem(id, call) {
  if (!call) return { type: "message", role: "assistant", content: [{ type: "output_text", text: TEXT }] };
  const { namespace, name, input } = call;
  return typeof input === "string"
    ? { type: "custom_tool_call", call_id: id, name, input }
    : { type: "function_call", call_id: id, namespace, name, arguments: JSON.stringify(input) };
}

const responses = {
  path: /\/responses$/,
  isScripted(body) {
    if (body.client_metadata?.["x-openai-subagent"]) return false;
    // In code mode, Codex offers its tools in the input.
    return offersTools(body) || body.input.some(offersTools);
  },
  lastResult: (body) => body.input.findLast(({ type }) => type?.endsWith("_call_output")),
  reply: (id, call) =>
    [
      { type: "response.created", response: { id } },
      { type: "response.output_item.done", item: responseItem(id, call) },
      { type: "response.completed", response: { id } },
    ].map(named),
};

const gemini = {
  path: /:streamGenerateContent/,
  isScripted: offersTools,
  lastResult: (body) => body.contents.flatMap(({ parts }) => parts).findLast((part) => part.functionResponse),
  reply(_id, call) {
    const part = call ? { functionCall: { name: call.name, args: call.input } } : { text: TEXT };
    return [data({ candidates: [{ content: { role: "model", parts: [part] }, finishReason: "STOP" }] })];
  },
};

const chat = {
  path: /\/chat\/completions$/,
  isScripted: offersTools,
  lastResult: (body) => body.messages.findLast(({ role }) => role === "tool"),
  reply(id, call) {
    const chunk = (choice) => data({ id, object: "chat.completion.chunk", choices: [{ index: 0, ...choice }] });
    const called = call && { name: call.name, arguments: JSON.stringify(call.input) };
    const said = call ? { tool_calls: [{ index: 0, id, type: "function", function: called }] } : { content: TEXT };
    return [
      chunk({ delta: { role: "assistant", ...said } }),
      chunk({ delta: {}, finish_reason: call ? "tool_calls" : "stop" }),
      "data: [DONE]\n\n",
    ];
  },
};

export const protocols = [anthropic, responses, gemini, chat];
