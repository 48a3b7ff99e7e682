// A function that does what its event says: the event itself, the body of a request, or each message of a batch.
const ACTS = {
  sleep: (ms) => new Promise((resolve) => setTimeout(resolve, ms)),
  spin: () => {
    for (;;);
  },
  exit: () => process.exit(3),
  fail: (message) => Promise.reject(new Error(message)),
  later: (text) => setTimeout(() => console.log(text), 1000),
};

export async function handler(event, context) {
  if (event.rawPath === '/teapot') return { statusCode: 418, headers: { 'Content-Type': 'text/plain' }, body: 'tea' };
  const orders = event.Records?.map(({ body }) => JSON.parse(body)) ?? [event.rawPath ? event.headers : event];
  const start = Date.now();
  for (const { act, on } of orders) await ACTS[act]?.(on);
  if (!event.Records) return { pid: process.pid, event, timeLeft: context.getRemainingTimeInMillis() };
  console.log(JSON.stringify({ ids: orders.map(({ id }) => id), start, end: Date.now() }));
  const failed = event.Records.filter((_, index) => orders[index].act === 'report');
  return {
    batchItemFailures: failed.map(({ messageId, body }) => ({ itemIdentifier: JSON.parse(body).on ?? messageId })),
  };
}
