import dc from "node:diagnostics_channel";

async function traced(name, use) {
  const heard = [];
  const tracer = dc.tracingChannel(name);
  const note = (stage) => [stage, (context) => heard.push([stage, context.result, context.error])];
  tracer.subscribe(Object.fromEntries(["start", "end", "asyncStart", "asyncEnd", "error"].map(note)));
  try {
    heard.push(await use(tracer));
  } catch (error) {
    heard.push(error);
  }
  return heard;
}

export default [
  () => {
    const heard = [];
    const channel = dc.channel("orders");
    const listener = (...args) => heard.push(args);
    heard.push(channel.hasSubscribers, channel === dc.channel("orders"));
    dc.subscribe("orders", listener);
    channel.publish(1);
    heard.push(dc.hasSubscribers("orders"), dc.unsubscribe("orders", listener), dc.unsubscribe("orders", listener));
    channel.publish(2);
    return heard;
  },
  () => traced("a", (tracer) => tracer.traceSync((n) => n + 1, {}, null, 1)),
  () => traced("b", (tracer) => tracer.traceSync(() => { throw "no"; })),
  () => traced("c", (tracer) => tracer.tracePromise(async () => 3)),
  () => traced("d", (tracer) => tracer.tracePromise(() => Promise.reject("no"))),
];
