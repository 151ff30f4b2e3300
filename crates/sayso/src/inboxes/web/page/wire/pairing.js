// This browser's token, and how it gets one.

const TOKEN_KEY = "sayso-token";

// In order, since a browser also names those that it is built on.
const BROWSERS = [
  { sign: "Firefox", name: "Firefox" },
  { sign: "Edg", name: "Edge" },
  { sign: "Chrome", name: "Chrome" },
  { sign: "Safari", name: "Safari" },
];
const SYSTEMS = ["iPhone", "iPad", "Android", "Mac", "Windows", "Linux"];

/** `null` too in a browser that lets the page store nothing. */
export function storedToken() {
  try {
    return localStorage.getItem(TOKEN_KEY);
  } catch {
    return null;
  }
}

/** @param {string} token Another tab may have stored a newer one, which stays. */
export function forgetToken(token) {
  if (storedToken() === token) localStorage.removeItem(TOKEN_KEY);
}

function deviceName() {
  const { userAgent } = navigator;
  const browser = BROWSERS.find(({ sign }) => userAgent.includes(sign))?.name ?? "Browser";
  const system = SYSTEMS.find((name) => userAgent.includes(name));
  return system ? `${browser} on ${system}` : browser;
}

/** @param {string} code */
function offer(code) {
  const headers = new Headers({ "content-type": "application/json" });
  const token = storedToken();
  // So that one browser stays one device.
  if (token) headers.set("authorization", `Bearer ${token}`);
  return fetch("pair", { method: "POST", headers, body: JSON.stringify({ code, name: deviceName() }) });
}

/**
 * Trades the code in the link, if there is one, for this browser's token.
 * @returns {Promise<string | null>} Why that failed.
 */
export async function pairByLink() {
  const code = new URLSearchParams(location.hash.slice(1)).get("pair");
  if (code === null) return null;
  history.replaceState(null, "", "#inbox");
  const response = await offer(code).catch(() => null);
  if (!response) return "Sayso could not be reached. Open the link again.";
  const { token, message } = await response.json().catch(() => ({}));
  if (!token) {
    return message ?? `The pairing was refused with status ${response.status}. Check the proxy and --public-url.`;
  }
  try {
    localStorage.setItem(TOKEN_KEY, token);
  } catch {
    return "This browser lets the page store nothing. Allow it site data, and use a new link.";
  }
  return null;
}
