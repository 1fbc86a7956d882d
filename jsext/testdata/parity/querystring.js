import querystring from "node:querystring";

export default [
  () => ["a=1&a=2&a=3&b&&c=x+y%20%C3%B1&d=e=f", "bad=%E0%zz&__proto__=p", ""].map((query) => querystring.parse(query)),
  () => [querystring.parse("a:1;b:2", ";", ":"), querystring.parse("a&b&c", null, null, { maxKeys: 2 })],
  () => [querystring.stringify({ "k y": ["ñ", 2], t: true, n: null, o: {}, none: [], nan: NaN }), querystring.escape("a&b"), querystring.unescape("a+%41%")],
];
