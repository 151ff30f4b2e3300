// Each file beside this one says how to start a pinned agent on a scripted model, and what its tools are called.
// `headless` approves all by itself where it can, so that only Sayso stands in a call's way.

import { fileURLToPath } from "node:url";

export const KEY = "made-up-key";
export const installed = (path) => fileURLToPath(new URL(`../../node_modules/${path}`, import.meta.url));
export const tool = (name, input) => ({ name, input });
export const NODE_24 = installed("node24/bin/node");
