import assert from "node:assert/strict";

/** Fails on a tool that the agent has offered its model so far, and that `sayso tools` does not list. */
export async function assertToolsAreClassed(home, agent) {
  const lines = (await home.sayso("tools", agent.name, "--json")).trim().split("\n");
  const classes = new Map(lines.map((line) => JSON.parse(line)).map((tool) => [tool.name, tool.class]));
  const offered = [...new Set(home.model.requests.flatMap((body) => agent.offered(body)))];

  // An agent that began to send its tools in another way would otherwise pass with none.
  const offersShell = offered.some((name) => classes.get(name) === "shell");
  assert.ok(offersShell, `no shell is among the tools that were found: ${offered.join(", ")}`);

  const unclassed = offered.filter((name) => !classes.has(name));
  assert.deepEqual(unclassed, [], `class these in the TOOLS of doors/agents/${agent.name}: ${unclassed.join(", ")}`);
}
