export const APPROVE = ["approve"];
export const REJECT = ["reject"];

/** Has the model make a call, and answers all its requests alike. Gives those, and what the model is told. */
export async function answerAll(home, call, [verb, ...flags]) {
  const step = home.model.call(call);
  const requests = [];
  const told = await home.until("the call's result", async () => {
    for (const request of await home.list("pending")) {
      requests.push(request);
      await home.sayso(verb, request.id, ...flags);
    }
    return step.result;
  });
  return { requests, told };
}

export const descriptions = (requests) => requests.map(({ description }) => description);
