// Sends one answer to the requests on show.
import { useState } from "../preact.js";
import { notify } from "../state/notice.js";
import { moveOnFrom } from "../state/selection.js";
import { end, isOutOfReach, isWaiting } from "../state/waiting.js";
import { messageOf } from "../ui/text.js";
import { decide } from "../wire/connection.js";

/** @import { Answer, Outcome } from "wire-schema" */
/** @import { Request } from "../wire/types.js" */

/** @typedef {Omit<Answer, "request_id">} Reply */
/** @typedef {ReturnType<typeof useAnswering>} Answering */

/**
 * @param {Request} request
 * @param {Outcome} outcome
 */
function whyNotTaken(request, outcome) {
  if (isOutOfReach(request, outcome)) return "is out of reach";
  return outcome.result === "counted" ? "has your approval already" : "had ended otherwise";
}

/**
 * @param {Request} request
 * @param {Reply} reply
 * @returns {Promise<string | null>} Why it was not taken.
 */
async function answer(request, reply) {
  try {
    const { first, outcome } = await decide("sayso/answer", { ...reply, request_id: request.id });
    end(outcome);
    if (first) return null;
    return `Your answer was not taken: “${request.sayso.view.summary}” ${whyNotTaken(request, outcome)}.`;
  } catch (error) {
    return messageOf(error);
  }
}

/**
 * Unless every answer is taken, the requests stay on show with their draft.
 * @param {Request[]} requests
 */
export function useAnswering(requests) {
  const [isSending, setSending] = useState(false);

  /** @param {Reply} reply */
  async function send(reply) {
    const waiting = requests.filter(isWaiting);
    if (isSending || waiting.length === 0) return;
    setSending(true);
    const problems = await Promise.all(waiting.map((request) => answer(request, reply)));
    const problem = problems.find(Boolean);
    setSending(false);
    if (problem) {
      notify(problem);
    } else {
      moveOnFrom(requests);
    }
  }
  return { send, isSending };
}
