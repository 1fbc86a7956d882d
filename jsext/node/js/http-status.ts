declare const native: { statusText(code: number): string };

export const STATUS_CODES: Record<number, string> = { 509: "Bandwidth Limit Exceeded" };
for (let code = 100; code <= 511; code++) {
  const text = native.statusText(code);
  if (text) STATUS_CODES[code] = text;
}
// Node words these otherwise than Go.
Object.assign(STATUS_CODES, {
  413: "Payload Too Large",
  414: "URI Too Long",
  416: "Range Not Satisfiable",
  418: "I'm a Teapot",
});

export const METHODS: string[] = `ACL BIND CHECKOUT CONNECT COPY DELETE GET HEAD LINK LOCK M-SEARCH MERGE MKACTIVITY
  MKCALENDAR MKCOL MOVE NOTIFY OPTIONS PATCH POST PROPFIND PROPPATCH PURGE PUT QUERY REBIND REPORT SEARCH SOURCE
  SUBSCRIBE TRACE UNBIND UNLINK UNLOCK UNSUBSCRIBE`.split(/\s+/);
