import dns from "node:dns";
import { lookup } from "node:dns/promises";
import { promisify } from "node:util";

export default [
  () => lookup("localhost", 4),
  () => lookup("127.0.0.1", { all: true, verbatim: true }),
  () => dns.promises.lookup("::1"),
  () => promisify(dns.lookup)("localhost", { family: "IPv4" }),
  () => new Promise((done) => dns.lookup("127.0.0.1", (...args) => done(args))),
  () => new Promise((done) => dns.lookup("::1", { all: true }, (...args) => done(args))),
  () => dns.lookup("localhost"),
  () => lookup(7),
];
