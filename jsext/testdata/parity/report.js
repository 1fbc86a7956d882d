// Runs each case, and gives one numbered line for its result or its error.
export default async function report(cases) {
  let text = "";
  for (const [i, run] of cases.entries()) {
    let outcome;
    try {
      outcome = await run();
    } catch (e) {
      // Only the messages of system calls are meant to match Node's.
      outcome = { threw: e.name, code: e.code, call: e.errno < 0 ? e.message : undefined };
    }
    text += `${i} ${JSON.stringify(outcome, (_, value) => (typeof value === "bigint" ? `${value}n` : value))}\n`;
  }
  return text;
}
