// Any program may take the port once Sayso has stopped. So a server must show that it knows the token, to be sent it.

const UNAUTHORIZED = 401;
/** How much of the hash of its token is a device's id. */
const ID_CHARACTERS = 8;

/** @param {string} text */
async function digest(text) {
  const bytes = await crypto.subtle.digest("SHA-256", new TextEncoder().encode(text));
  return Array.from(new Uint8Array(bytes), (byte) => byte.toString(16).padStart(2, "0")).join("");
}

/**
 * A server that cannot be reached has not refused the token.
 * @param {string} token
 * @param {number} patienceMs
 * @returns {Promise<"proven" | "refused" | "unproven">}
 */
export async function challengeServer(token, patienceMs) {
  try {
    const hash = await digest(token);
    const nonce = crypto.randomUUID();
    const response = await fetch("proof", {
      method: "POST",
      headers: { "content-type": "application/json" },
      body: JSON.stringify({ device: hash.slice(0, ID_CHARACTERS), nonce }),
      signal: AbortSignal.timeout(patienceMs),
    });
    if (response.status === UNAUTHORIZED) return "refused";
    const proofs = await response.json();
    return proofs.includes(await digest(`${nonce} ${location.origin} ${hash}`)) ? "proven" : "unproven";
  } catch {
    return "unproven";
  }
}
