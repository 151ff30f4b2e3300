// What the page uses of Preact. The files in `vendor` are its own, unchanged: `.ci/run` checks that.
export { Component, Fragment, h, render } from "./vendor/preact.mjs";
export { useEffect, useLayoutEffect, useMemo, useRef, useState } from "./vendor/hooks.mjs";
