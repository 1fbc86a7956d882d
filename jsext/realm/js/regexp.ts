import { withoutSets } from "./regexp-sets.ts";

type Span = [start: number, end: number] | undefined;
type Locate = (input: string, start: number) => [name: string, span: Span][];

declare const native: { locator(source: string, flags: string): Locate };

/** A regular expression with the flag d or v. */
export class NewerRegExp extends RegExp {
  readonly #source: string;
  readonly #flags: string;
  readonly #locate?: Locate;

  constructor(pattern: string | RegExp, flags: string) {
    if (/(.).*\1|u.*v|v.*u/.test(flags))
      throw new SyntaxError(`Invalid flags supplied to RegExp constructor '${flags}'`);
    const source = pattern instanceof RegExp ? pattern.source : `${pattern}`;
    const older = flags.includes("v") ? withoutSets(source) : source;
    const olderFlags = flags.replace("d", "").replace("v", "u");
    super(older, olderFlags);
    this.#source = source;
    this.#flags = [...flags].sort().join("");
    if (this.hasIndices) this.#locate = native.locator(older, olderFlags);
  }

  override get source(): string {
    return this.#source;
  }

  override get flags(): string {
    return this.#flags;
  }

  override get hasIndices(): boolean {
    return this.#flags.includes("d");
  }

  get unicodeSets(): boolean {
    return this.#flags.includes("v");
  }

  override toString(): string {
    return `/${this.#source}/${this.#flags}`;
  }

  override exec(input: string): RegExpExecArray | null {
    const match = super.exec(input);
    if (!match || !this.#locate) return match;
    const located = this.#locate(match.input, match.index);
    if (match.some((text, i) => text !== (located[i]?.[1] && match.input.slice(...located[i][1])))) {
      throw new Error(`the flag d on ${this} is not supported by primed`);
    }
    const named = Object.fromEntries(located.filter(([name]) => match.groups && name in match.groups));
    const indices = located.map(([, span]) => span);
    return Object.assign(match, { indices: Object.assign(indices, { groups: match.groups && named }) });
  }
}
