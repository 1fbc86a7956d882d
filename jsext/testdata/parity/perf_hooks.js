import { performance as imported } from "node:perf_hooks";

const shown = ({ name, entryType, startTime, duration, detail }) => [name, entryType, startTime, duration, detail];

export default [
  () => [imported === performance, performance.now() <= performance.now(), typeof performance.timeOrigin],
  () => [performance.mark("a", { startTime: 2, detail: 1 }), performance.mark("b", { startTime: 5 }), performance.measure("m", "a", "b"), performance.measure("n", { end: "b", duration: 1 })].map(shown),
  () => { performance.clearMarks("a"); return [performance.getEntriesByType("mark").map(shown), performance.getEntriesByName("m").length]; },
  () => performance.measure("m", "absent"),
];
