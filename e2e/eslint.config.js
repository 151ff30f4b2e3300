import js from "@eslint/js";
import globals from "globals";

// Run from the repository's root, so that it reaches the page's source too.
export default [
  { ignores: ["target", "**/node_modules", "**/vendor"] },
  js.configs.recommended,
  { files: ["crates/sayso/src/inboxes/web/**", "e2e/web/**"], languageOptions: { globals: globals.browser } },
  { files: ["crates/sayso/src/doors/**", "e2e/**"], languageOptions: { globals: globals.node } },
];
