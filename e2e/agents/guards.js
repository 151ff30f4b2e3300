import { spawnSync } from "node:child_process";
import { dirname, join } from "node:path";

import { SAYSO } from "../support/home.js";

const append = (home, name, text) => home.write(name, (home.has(name) ? home.read(name) : "") + text);

/** How to give each agent a rule of its own against `touch`. That may add to its command line. */
export const denyTouch = {
  claude: () => ["--disallowedTools", "Bash(touch *)"],
  codex(home) {
    home.write("~/.codex/rules/own.rules", 'prefix_rule(pattern = ["touch"], decision = "forbidden")\n');
  },
  copilot: () => ["--deny-tool=shell(touch)"],
  gemini(home) {
    const rule = '[[rule]]\ntoolName = "run_shell_command"\ncommandPrefix = "touch"\ndecision = "deny"\npriority = 900';
    home.write("~/.gemini/policies/own.toml", rule);
  },
  kimi(home) {
    append(home, "~/.kimi-code/config.toml", '[[permission.rules]]\ndecision = "deny"\npattern = "Bash(touch *)"\n');
  },
  opencode(home) {
    home.env.OPENCODE_PERMISSION = '{"bash":{"*":"allow","touch *":"deny"}}';
  },
};

/** Why no sandbox can start here, if none can. */
export function sandboxObstacle(home) {
  const probed = spawnSync(join(dirname(SAYSO), "sayso-run"), ["--probe"], { env: home.env, encoding: "utf8" });
  return probed.status === 0 ? undefined : `no sandbox can start: ${probed.stderr ?? probed.error}`;
}
