import Default, * as namespace from "typebox";
import { Type as T } from "typebox";

const text = T.String(), note = { description: "A note" };
const book = T.Object({ title: text, year: T.Optional(T.Integer({ minimum: 1450 })) }, { additionalProperties: false });
const priced = T.Intersect([book, T.Object({ price: T.Number() })], note);
const sizes = T.Union([T.Literal("s"), T.Literal("m")], note);

export default [
  () => [book, priced, sizes, T.Object({})],
  () => [T.Any(note), T.Unknown(), T.Null(), T.Boolean({ default: true }), T.Never(), T.Literal(1), T.Literal(true, note), T.Ref("Book", note)],
  () => [T.Array(text, { maxItems: 2 }), T.Tuple([text, T.Number()], note), T.Tuple([]), T.Unsafe({ type: "string", enum: ["a"] }), T.With(text, note)],
  () => [T.Enum(["a", 1], note), T.Enum({ Low: 0, 0: "Low", High: "high" })],
  () => [text, T.String({ pattern: "^x" }), T.Number(), T.Integer(), T.Any(), T.Boolean(), sizes, T.Enum(["a"]), T.Union([sizes, text])].map((key) => T.Record(key, text, note)),
  () => [T.Partial(book, note), T.Required(book), T.Partial(priced), T.Partial(T.Union([book, book]))],
  () => [T.Pick(book, ["year"]), T.Omit(book, ["year"], note), T.Pick(priced, T.Literal("price")), T.KeyOf(book), T.KeyOf(T.Object({ only: text })), T.KeyOf(T.Object({}))],
  () => T.Object({ a: T.Readonly(T.Optional(text)), b: text, d: { ...T.Optional(text) }, ...book.properties }),
  () => [book["~kind"], book.properties.year["~optional"], text["~optional"], Object.keys(book.properties.year)],
  () => [Default.Null(), namespace.Null()],
];
