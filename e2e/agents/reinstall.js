// An installed Sayso confines the real Claude Code's commands, before and after it is installed again.
// .ci/wheel runs this. SAYSO_BIN is the installed program, and SAYSO_REINSTALL a bash command that replaces it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { claude } from "./programs/claude.js";
import { answerAll, REJECT } from "./person.js";
import { Home, SAYSO } from "../support/home.js";

const SECRET = "made-up-token";

async function assertConfines(home) {
  const { requests, told } = await answerAll(home, claude.shell("sh look.sh"), REJECT);
  assert.deepEqual(requests, []);
  assert.match(told, /sandbox=1/);
  assert.match(told, /sayso \d/, "the command can run Sayso by its link");
  assert.ok(!told.includes(SECRET), told);
}

async function assertGuardsPrograms(home) {
  for (const name of ["sayso", "sayso-hook", "sayso-run"]) {
    const link = join(dirname(SAYSO), name);
    for (const path of [link, fs.realpathSync(link)]) {
      const { requests } = await answerAll(home, claude.shell(`cp look.sh ${path}`), REJECT);
      assert.match(JSON.stringify(requests), /can change the gate itself/, path);
    }
  }
}

test("an installed Sayso outlasts a reinstall", async (t) => {
  const reinstall = process.env.SAYSO_REINSTALL ?? assert.fail("set SAYSO_REINSTALL");
  const home = await Home.create(t, claude);
  home.env.PATH = `${dirname(SAYSO)}:${home.env.PATH}`;
  home.write(".env", `TOKEN=${SECRET}\n`);
  home.write("look.sh", 'cat .env; echo "sandbox=$SAYSO_SANDBOX"; sayso --version\n');
  await home.sayso("install", "claude", "--sandbox", "--wait");
  home.start(claude.headless);

  await t.test("the hook is named by its link", () => {
    assert.ok(home.read("~/.claude/settings.json").includes(`"${join(dirname(SAYSO), "sayso-hook")} claude `));
  });
  await t.test("a command is confined", () => assertConfines(home));
  await t.test("the programs are guarded", () => assertGuardsPrograms(home));

  const before = fs.statSync(SAYSO).ctimeMs;
  execFileSync("bash", ["-c", reinstall]);
  assert.notEqual(fs.statSync(SAYSO).ctimeMs, before);

  await t.test("a command is still confined", () => assertConfines(home));
  await t.test("the new programs are guarded", () => assertGuardsPrograms(home));
  await t.test("the doctor finds the sandbox", async () => {
    assert.match(await home.sayso("doctor"), /^ok +claude: its commands run in a sandbox/m);
  });
});
